package oci

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/kubeneeds/kubeneeds/internal/textfile"
)

// These are variables so that tests need not wait.
var (
	// stallTimeout is how long a server may stay silent.
	stallTimeout = 30 * time.Second
	// retryDelay is the first pause between attempts.
	retryDelay = 500 * time.Millisecond
)

// transport trusts the system's authorities, --ca-file, and what Docker and
// Podman keep for the registry under certs.d.
func (c *Client) transport(registry string) (http.RoundTripper, error) {
	var authorities []string
	var certificate string
	if c.CAFile != "" {
		authorities = append(authorities, c.CAFile)
	}
	home, _ := os.UserHomeDir()
	for _, parent := range []string{"/etc/docker", "/etc/containers", dockerConfigDir(), filepath.Join(home, ".config", "containers")} {
		dir := filepath.Join(parent, "certs.d", registry)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			switch filepath.Ext(entry.Name()) {
			case ".crt":
				authorities = append(authorities, filepath.Join(dir, entry.Name()))
			case ".cert":
				certificate = filepath.Join(dir, entry.Name())
			}
		}
	}
	config, err := tlsConfig(authorities, certificate, strings.TrimSuffix(certificate, ".cert")+".key")
	if err != nil {
		return nil, err
	}
	config.InsecureSkipVerify = c.Insecure
	base := remote.DefaultTransport.(*http.Transport).Clone()
	base.TLSClientConfig = config
	return stallGuard{base, stallTimeout}, nil
}

func tlsConfig(authorityFiles []string, certificateFile, keyFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	for _, file := range authorityFiles {
		if config.RootCAs == nil {
			config.RootCAs, _ = x509.SystemCertPool()
			if config.RootCAs == nil {
				config.RootCAs = x509.NewCertPool()
			}
		}
		pem, err := textfile.Read(file)
		if err != nil {
			return nil, err
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", file)
		}
	}
	if certificateFile != "" {
		pair, err := tls.LoadX509KeyPair(certificateFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("client certificate %s: %w", certificateFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// stallGuard fails a request during which nothing moves for too long. A slow
// transfer may take as long as it likes.
type stallGuard struct {
	inner   http.RoundTripper
	timeout time.Duration
}

type stallError struct{ timeout time.Duration }

func (e stallError) Error() string { return fmt.Sprintf("the server sent nothing for %s", e.timeout) }

func (g stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(g.timeout, func() { cancel(stallError{g.timeout}) })
	request = request.WithContext(ctx)
	if upload := request.Body; upload != nil && upload != http.NoBody {
		request.Body = readCloser{readerFunc(func(p []byte) (int, error) {
			timer.Stop()
			defer timer.Reset(g.timeout)
			return upload.Read(p)
		}), upload.Close}
	}
	response, err := g.inner.RoundTrip(request)
	timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, causeOr(ctx, err)
	}
	body := response.Body
	response.Body = readCloser{
		readerFunc(func(p []byte) (int, error) {
			timer.Reset(g.timeout)
			defer timer.Stop()
			n, err := body.Read(p)
			return n, causeOr(ctx, err)
		}),
		func() error { defer cancel(nil); return body.Close() },
	}
	return response, nil
}

func causeOr(ctx context.Context, err error) error {
	if err != nil && err != io.EOF && ctx.Err() != nil { //nolint:errorlint // readers return io.EOF itself
		return context.Cause(ctx)
	}
	return err
}
