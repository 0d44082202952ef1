package oci

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	manifestPrefix = "manifests/"
	maxAttempts    = 4
)

var acceptedManifests = strings.Join([]string{
	string(types.OCIImageIndex), string(types.DockerManifestList), string(types.OCIManifestSchema1), string(types.DockerManifestSchema2),
}, ",")

// registryStore reads one repository. Unlike go-containerregistry's own
// reader, it resumes a download that breaks off.
type registryStore struct {
	repository  name.Repository
	client      *http.Client
	top         v1.Descriptor
	topManifest []byte
}

func (c *Client) parseName(text string) (name.Reference, error) {
	var options []name.Option
	if c.Insecure {
		options = append(options, name.Insecure)
	}
	ref, err := name.ParseReference(text, options...)
	if err != nil {
		return nil, errors.New("it is neither a file nor a valid image name")
	}
	return ref, nil
}

func (c *Client) openRegistry(ctx context.Context, text string) (store, error) {
	ref, err := c.parseName(text)
	if err != nil {
		return nil, err
	}
	s := &registryStore{repository: ref.Context()}
	base, err := c.transport(s.repository.RegistryStr())
	if err != nil {
		return nil, err
	}
	credentials, err := authn.Resolve(ctx, authn.DefaultKeychain, s.repository)
	if err != nil {
		return nil, fmt.Errorf("reading the credentials for %s: %w", s.repository.RegistryStr(), err)
	}
	base = transport.NewUserAgent(base, "kubeneeds")
	err = retry(ctx, func() error {
		authorized, err := transport.NewWithContext(ctx, s.repository.Registry, credentials, base, []string{s.repository.Scope(transport.PullScope)})
		s.client = &http.Client{Transport: authorized}
		return err
	})
	if err != nil {
		return nil, advise(err, s.repository)
	}
	if s.topManifest, err = (&imageFinder{ctx: ctx, store: s}).read(manifestPrefix + ref.Identifier()); err != nil {
		return nil, err
	}
	if s.top.Digest, s.top.Size, err = v1.SHA256(bytes.NewReader(s.topManifest)); err != nil {
		return nil, err
	}
	if pinned, ok := ref.(name.Digest); ok && pinned.DigestStr() != s.top.Digest.String() {
		return nil, fmt.Errorf("the registry sent a manifest with digest %s, not the one asked for", s.top.Digest)
	}
	return s, nil
}

func (s *registryStore) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

func (s *registryStore) open(ctx context.Context, blob string) (io.ReadCloser, error) {
	if s.topManifest != nil && blob == manifestPrefix+s.top.Digest.String() {
		return io.NopCloser(bytes.NewReader(s.topManifest)), nil
	}
	if digest, ok := strings.CutPrefix(blob, "blobs/"); ok {
		blob = "blobs/" + strings.Replace(digest, "/", ":", 1)
	}
	ctx, cancel := context.WithCancel(ctx)
	url := fmt.Sprintf("%s://%s/v2/%s/%s", s.repository.Scheme(), s.repository.RegistryStr(), s.repository.RepositoryStr(), blob)
	d := &download{store: s, url: url}
	// The body ends with its context, so closing is safe during a read.
	return readCloser{readerFunc(func(p []byte) (int, error) { return d.read(ctx, p) }), func() error { cancel(); return nil }}, nil
}

// download is a response body that picks up where it broke off.
type download struct {
	store  *registryStore
	url    string
	body   io.ReadCloser
	offset int64
	// breaks counts the times that the body broke off.
	breaks int
}

func (d *download) read(ctx context.Context, p []byte) (int, error) {
	const maxBreaks = 5
	if d.body == nil {
		if err := retry(ctx, func() error { return d.request(ctx) }); err != nil {
			return 0, advise(err, d.store.repository)
		}
	}
	n, err := d.body.Read(p)
	d.offset += int64(n)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	_ = d.body.Close()
	d.body = nil
	d.breaks++
	if d.breaks >= maxBreaks || ctx.Err() != nil {
		// The cause is given as text: the blob is not at fault, so it must not be explained as damage.
		return n, fmt.Errorf("the download broke off after %d bytes: %s", d.offset, err.Error())
	}
	return n, nil
}

func (d *download) request(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url, nil)
	if err != nil {
		return err
	}
	if strings.Contains(d.url, "/"+manifestPrefix) {
		request.Header.Set("Accept", acceptedManifests)
	}
	if d.offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
	}
	response, err := d.store.client.Do(request)
	if err != nil {
		// The URL is left out: after a redirect it holds a signature.
		return errors.Unwrap(err)
	}
	if err = transport.CheckError(response, http.StatusOK, http.StatusPartialContent); err != nil {
		if seconds, parseErr := strconv.Atoi(response.Header.Get("Retry-After")); parseErr == nil {
			err = retryAfter{err, time.Duration(seconds) * time.Second}
		}
	} else if response.StatusCode == http.StatusOK {
		_, err = io.CopyN(io.Discard, response.Body, d.offset)
	}
	if err != nil {
		_ = response.Body.Close()
		return err
	}
	d.body = response.Body
	return nil
}

// retryAfter carries the pause that a server asked for.
type retryAfter struct {
	error
	pause time.Duration
}

func (e retryAfter) Unwrap() error { return e.error }

func retry(ctx context.Context, attempt func() error) error {
	const longestPause = 30 * time.Second
	for n, pause := 1, retryDelay; ; n, pause = n+1, 2*pause {
		err := attempt()
		_, stalled := errors.AsType[stallError](err)
		if err == nil || !stalled && !isPassing(err) {
			return err
		}
		if n == maxAttempts || stalled && n == 2 {
			return fmt.Errorf("gave up after %d attempts: %w", n, err)
		}
		if asked, ok := errors.AsType[retryAfter](err); ok {
			pause = min(max(pause, asked.pause), longestPause)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func isPassing(err error) bool {
	if status, ok := errors.AsType[*transport.Error](err); ok {
		return status.StatusCode == http.StatusRequestTimeout || status.StatusCode == http.StatusTooManyRequests || status.StatusCode >= 500
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// advise adds what to try next.
func advise(err error, repository name.Repository) error {
	status, _ := errors.AsType[*transport.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		return fmt.Errorf("%w (trust its authority with --ca-file, or use --insecure)", err)
	case status != nil && (status.StatusCode == http.StatusUnauthorized || status.StatusCode == http.StatusForbidden):
		return fmt.Errorf("access was refused (%d): check the name, or log in with \"docker login %s\"", status.StatusCode, repository.RegistryStr())
	case status != nil && status.StatusCode == http.StatusNotFound:
		return notInRegistry{err}
	case strings.Contains(err.Error(), "HTTP response to HTTPS client"):
		return fmt.Errorf("%w (allow plain HTTP with --insecure)", err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the registry closed the connection: " + err.Error())
	}
	return err
}

type notInRegistry struct{ error }

func (e notInRegistry) Error() string      { return "not found in the registry: " + e.error.Error() }
func (notInRegistry) Is(target error) bool { return target == fs.ErrNotExist }
