// Package watch repeats a check, and serves its latest result.
package watch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/container"
	"github.com/kubeneeds/kubeneeds/internal/render"
)

// maxCertificates bounds the series; those that expire first are kept.
const maxCertificates = 500

// Watcher holds the latest good result, and nothing older.
type Watcher struct {
	Scan     func(context.Context) (*finding.Report, []container.Certificate, error)
	Interval time.Duration
	Version  string
	// Log is told of each scan that fails or changes the verdict.
	Log func(format string, args ...any)

	mutex  sync.Mutex
	latest result
}

type result struct {
	report       *finding.Report
	certificates []container.Certificate
	at           time.Time
	err          error
}

// Run scans and serves until ctx ends. It fails if the first scan does.
func (w *Watcher) Run(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if err := w.scan(ctx); err != nil {
		return err
	}
	server := &http.Server{
		Handler:      w.handler(),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 30 * time.Second,
		IdleTimeout:  2 * time.Minute,
	}
	defer server.Close()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-stopped:
			return err
		case <-time.After(w.Interval):
			if err := w.scan(ctx); err != nil && ctx.Err() == nil {
				w.Log("the scan failed: %v", err)
			}
		}
	}
}

func (w *Watcher) scan(ctx context.Context) error {
	report, certificates, err := w.Scan(ctx)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.latest.err = err
	if err != nil {
		return err
	}
	if old, now := w.latest.report, report.Summary; old == nil || old.Summary.Error != now.Error || old.Summary.Warning != now.Warning {
		w.Log("%s, %s", render.Count(now.Error, "error"), render.Count(now.Warning, "warning"))
	}
	slices.SortStableFunc(certificates, func(a, b container.Certificate) int { return a.Expires.Compare(b.Expires) })
	w.latest = result{report: report, certificates: certificates[:min(len(certificates), maxCertificates)], at: time.Now()}
	return nil
}

func (w *Watcher) handler() http.Handler {
	mux, options := http.NewServeMux(), render.Options{Command: "watch", Version: w.Version}
	handle := func(path, contentType string, write func(http.ResponseWriter, result) error) {
		mux.HandleFunc("GET "+path, func(out http.ResponseWriter, _ *http.Request) {
			w.mutex.Lock()
			latest := w.latest
			w.mutex.Unlock()
			out.Header().Set("Content-Type", contentType)
			if err := write(out, latest); err != nil {
				http.Error(out, err.Error(), http.StatusServiceUnavailable)
			}
		})
	}
	handle("/{$}", "text/html; charset=utf-8", func(out http.ResponseWriter, r result) error { return render.HTML(out, r.report, options) })
	handle("/report", "application/json", func(out http.ResponseWriter, r result) error { return render.JSON(out, r.report) })
	handle("/metrics", "text/plain; version=0.0.4; charset=utf-8", func(out http.ResponseWriter, r result) error {
		return errors.Join(render.Prometheus(out, r.report, options), render.WriteGauges(out, r.gauges()...))
	})
	handle("/healthz", "text/plain; charset=utf-8", func(out http.ResponseWriter, r result) error {
		if time.Since(r.at) > 3*w.Interval+time.Minute {
			return fmt.Errorf("no scan has succeeded since %s", r.at.UTC().Format(time.RFC3339))
		}
		_, err := fmt.Fprintln(out, "ok")
		return err
	})
	return mux
}

func (r result) gauges() []*render.Gauge {
	expiry := render.NewGauge("certificate_expiry_timestamp_seconds", "When a certificate that a container really sees expires.")
	seen := map[[4]string]bool{}
	for _, c := range r.certificates {
		if key := [4]string{c.Container.Namespace, c.Container.Pod, c.Container.Name, c.Path}; !seen[key] {
			seen[key] = true
			// Prometheus gives the labels namespace, pod and container to the scraped pod.
			expiry.Add(float64(c.Expires.Unix()), "in_namespace", key[0], "in_pod", key[1], "in_container", key[2], "path", key[3])
		}
	}
	var failed float64
	if r.err != nil {
		failed = 1
	}
	return []*render.Gauge{
		expiry,
		render.NewGauge("last_success_timestamp_seconds", "When the last good scan ended.").Add(float64(r.at.Unix())),
		render.NewGauge("last_scan_failed", "1 if the latest scan failed, so that the other metrics are older.").Add(failed),
	}
}
