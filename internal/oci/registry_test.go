package oci_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeneeds/kubeneeds/internal/oci"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var (
	servedLayout = Layout(NewImage(Base()))
	servedLayer  = Gzip(Base().Tar())
)

// serve starts a registry for servedLayout. misbehave may answer a request itself.
func serve(t *testing.T, secure bool, misbehave func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", Tree{"config.json": Text("{}")}.TempDir(t))
	var index v1.IndexManifest
	Check(json.Unmarshal([]byte(servedLayout["/index.json"].Content), &index))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, hex, _ := strings.Cut(strings.Replace(r.URL.Path, "/latest", "/"+index.Manifests[0].Digest.String(), 1), "sha256:")
		switch blob, ok := servedLayout["/blobs/sha256/"+hex]; {
		case misbehave != nil && misbehave(w, r), r.URL.Path == "/v2/":
		case ok:
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(blob.Content))
		default:
			http.NotFound(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server
}

func pull(t *testing.T, client *oci.Client, server *httptest.Server, name string) error {
	t.Helper()
	defer client.Close()
	images, err := client.Open(t.Context(), Must(oci.ParseReference(server.Listener.Addr().String()+"/"+name)), nil)
	if err != nil {
		return err
	}
	root, err := images[0].Root(t.Context())
	if err == nil && !root.Exists("/bin/sh") {
		t.Error("the root lacks /bin/sh")
	}
	return err
}

func TestRegistryFaults(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	partly := func(then func(*http.Request)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(servedLayer)))
			Must(w.Write(servedLayer[:100]))
			Check(http.NewResponseController(w).Flush())
			then(r)
		}
	}
	stall := func(r *http.Request) { <-r.Context().Done() }
	for name, c := range map[string]struct {
		fault   http.HandlerFunc
		passing bool
		cause   string
	}{
		"429":             {status(429), true, "429"},
		"500":             {status(500), true, "gave up after 4 attempts"},
		"401":             {status(401), false, "docker login"},
		"404":             {status(404), false, "missing"},
		"cut body":        {partly(func(*http.Request) {}), true, "broke off"},
		"stalled body":    {partly(stall), true, "sent nothing"},
		"stalled headers": {func(_ http.ResponseWriter, r *http.Request) { stall(r) }, true, "sent nothing"},
		"other content":   {func(w http.ResponseWriter, _ *http.Request) { Must(w.Write(make([]byte, len(servedLayer)))) }, false, "its digest is"},
	} {
		t.Run(name, func(t *testing.T) {
			oci.Hurry(t, 300*time.Millisecond)
			var faultsLeft atomic.Int32
			server := serve(t, false, func(w http.ResponseWriter, r *http.Request) bool {
				if !strings.HasSuffix(r.URL.Path, Digest(servedLayer).Hex) || faultsLeft.Add(-1) < 0 {
					return false
				}
				c.fault(w, r)
				return true
			})
			faultsLeft.Store(1000)
			ErrorContains(t, pull(t, &oci.Client{}, server, "app"), c.cause)
			faultsLeft.Store(0)
			if c.passing {
				faultsLeft.Store(1)
			}
			Equal(t, pull(t, &oci.Client{}, server, "app"), nil)
		})
	}
}

func TestPrivateAuthority(t *testing.T) {
	server := serve(t, true, nil)
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	ErrorContains(t, pull(t, &oci.Client{}, server, "app"), "--ca-file")
	ErrorContains(t, pull(t, &oci.Client{CAFile: TempFile(t, "ca", "text")}, server, "app"), "no PEM certificate")
	Equal(t, pull(t, &oci.Client{Insecure: true}, server, "app"), nil)
	Equal(t, pull(t, &oci.Client{CAFile: TempFile(t, "ca", "\ufeff"+authority)}, server, "app"), nil)
	Tree{"certs.d/" + server.Listener.Addr().String() + "/ca.crt": Text(authority)}.Write(os.Getenv("DOCKER_CONFIG"))
	Equal(t, pull(t, &oci.Client{}, server, "app"), nil)
	ErrorContains(t, pull(t, &oci.Client{}, server, "app:other"), "not found in the registry")
}

func TestCredentials(t *testing.T) {
	server := serve(t, false, func(w http.ResponseWriter, r *http.Request) bool {
		if user, password, _ := r.BasicAuth(); user == "ci" && password == "right" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	configure := func(format string) {
		t.Setenv("DOCKER_CONFIG", Tree{"config.json": Text(fmt.Sprintf(format, server.Listener.Addr()))}.TempDir(t))
	}
	configure(`{"auths": {"%s": {"username": "ci", "password": "s3cret"}}}`)
	err := pull(t, &oci.Client{}, server, "app")
	ErrorContains(t, err, "access was refused")
	Equal(t, strings.Contains(err.Error(), "s3cret"), false)
	configure(`{"auths": {"%s": {"auth": "Y2k6cmlnaHQ="}}}`)
	Equal(t, pull(t, &oci.Client{}, server, "app"), nil)
	configure(`{"credHelpers": {"%s": "test"}}`)
	t.Setenv("PATH", Tree{"docker-credential-test": Exec("#!/bin/sh\necho '{\"Username\":\"ci\",\"Secret\":\"right\"}'\n")}.TempDir(t))
	Equal(t, pull(t, &oci.Client{}, server, "app"), nil)
}
