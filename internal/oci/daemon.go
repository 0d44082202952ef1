package oci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubeneeds/kubeneeds/internal/textfile"
)

// saveFromDaemon asks the Docker API, which Podman serves too, for the archive
// that docker save would write.
func saveFromDaemon(ctx context.Context, ref Reference) (io.ReadCloser, error) {
	host, err := daemonHost(ref.Transport == PodmanDaemon)
	if err != nil {
		return nil, err
	}
	endpoint := url.URL{Scheme: "http", Host: "localhost", Path: "/images/" + withDefaultTag(ref.Location) + "/get"}
	transport := &http.Transport{DisableKeepAlives: true}
	switch scheme, address, _ := strings.Cut(host, "://"); scheme {
	case "unix":
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", address)
		}
	case "tcp", "http":
		endpoint.Host = address
		if os.Getenv("DOCKER_TLS_VERIFY") != "" {
			dir := cmp.Or(os.Getenv("DOCKER_CERT_PATH"), dockerConfigDir())
			in := func(name string) string { return filepath.Join(dir, name) }
			if transport.TLSClientConfig, err = tlsConfig([]string{in("ca.pem")}, in("cert.pem"), in("key.pem")); err != nil {
				return nil, err
			}
			endpoint.Scheme = "https"
		}
	default:
		return nil, fmt.Errorf("cannot reach a daemon over %s; pipe the image instead: docker save %s | kubeneeds image -", scheme, ref.Location)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), nil)
	if err != nil {
		return nil, err
	}
	// A daemon exports the whole image before it sends the first byte.
	response, err := stallGuard{transport, 20 * stallTimeout}.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("reaching the daemon at %s: %w", host, err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		var failure struct{ Message string }
		_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&failure) // the status serves if there is no message
		return nil, fmt.Errorf("the daemon at %s says: %s", host, cmp.Or(failure.Message, response.Status))
	}
	return response.Body, nil
}

// withDefaultTag keeps the daemon from sending every tag of a repository.
func withDefaultTag(image string) string {
	isID := len(image) >= 12 && strings.Trim(image, "0123456789abcdef") == ""
	if isID || strings.ContainsAny(image[strings.LastIndexByte(image, '/')+1:], ":@") {
		return image
	}
	return image + ":latest"
}

func dockerConfigDir() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
}

// dockerContextHost returns the address in Docker's current context, or "".
func dockerContextHost() string {
	read := func(into any, name ...string) {
		text, _ := textfile.Read(filepath.Join(dockerConfigDir(), filepath.Join(name...)))
		_ = json.Unmarshal(text, into) // with no context, the usual sockets are tried
	}
	var config struct{ CurrentContext string }
	read(&config, "config.json")
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	id := sha256.Sum256([]byte(cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext)))
	read(&meta, "contexts", "meta", hex.EncodeToString(id[:]), "meta.json")
	return meta.Endpoints.Docker.Host
}

func daemonHost(podmanOnly bool) (string, error) {
	runtimeDir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
	host := os.Getenv("CONTAINER_HOST")
	sockets := []string{runtimeDir + "/podman/podman.sock", "/run/podman/podman.sock"}
	if !podmanOnly {
		host = cmp.Or(os.Getenv("DOCKER_HOST"), dockerContextHost(), host)
		desktop := filepath.Join(dockerConfigDir(), "run", "docker.sock")
		sockets = append([]string{"/var/run/docker.sock", runtimeDir + "/docker.sock", desktop}, sockets...)
	}
	if host != "" {
		return host, nil
	}
	for _, socket := range sockets {
		if _, err := os.Stat(socket); err == nil {
			return "unix://" + socket, nil
		}
	}
	return "", errors.New("found no daemon's socket (tried " + strings.Join(sockets, ", ") + "); set DOCKER_HOST or CONTAINER_HOST")
}
