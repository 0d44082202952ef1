package watch_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/container"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
	"github.com/kubeneeds/kubeneeds/internal/watch"
)

type scan struct {
	findings     []finding.Finding
	certificates []container.Certificate
	err          error
}

// watcher is a running Watcher whose scans give what the test feeds it.
type watcher struct {
	url     string
	waiting chan struct{}
	scans   chan scan
}

func start(t *testing.T, first scan) *watcher {
	t.Helper()
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	w := &watcher{url: "http://" + listener.Addr().String(), waiting: make(chan struct{}, 1), scans: make(chan scan)}
	next := func(ctx context.Context) (*finding.Report, []container.Certificate, error) {
		w.waiting <- struct{}{}
		select {
		case s := <-w.scans:
			return finding.NewReport([]finding.Target{{Name: "node"}}, s.findings), s.certificates, s.err
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	stopped := make(chan error)
	go func() {
		stopped <- (&watch.Watcher{Scan: next, Interval: time.Millisecond, Log: t.Logf}).Run(t.Context(), listener)
	}()
	t.Cleanup(func() { Equal(t, <-stopped, nil) })
	<-w.waiting
	w.feed(first)
	return w
}

// feed returns once the scan's result is being served.
func (w *watcher) feed(s scan) {
	w.scans <- s
	<-w.waiting
}

func (w *watcher) get(path string) string {
	response, err := http.Get(w.url + path)
	Check(err)
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " ", string(Must(io.ReadAll(response.Body))))
}

func TestFailedScanKeepsTheLastGoodResult(t *testing.T) {
	const staleMounts = `kubeneeds_findings{command="watch",rule="stale-mount",severity="error"} `
	w := start(t, scan{})
	Contains(t, w.get("/metrics"), staleMounts+"0\n", "kubeneeds_last_scan_failed 0\n", "kubeneeds_last_success_timestamp_seconds")

	w.feed(scan{findings: []finding.Finding{{Rule: finding.StaleMount, Severity: finding.Error, Target: "node", Message: "/m is stale"}}})
	w.feed(scan{err: errors.New("the runtime is restarting")})
	Contains(t, w.get("/metrics"), staleMounts+"1\n", "kubeneeds_last_scan_failed 1\n")
	Contains(t, w.get("/report"), "200 {", `"message": "/m is stale"`)
	Contains(t, w.get("/"), "200 <", "/m is stale")
	Equal(t, w.get("/healthz"), "200 ok\n")
	Contains(t, w.get("/other"), "404 ")

	w.feed(scan{})
	Contains(t, w.get("/metrics"), staleMounts+"0\n", "kubeneeds_last_scan_failed 0\n")
}

func TestCertificateSeriesAreBounded(t *testing.T) {
	var certificates []container.Certificate
	for i := 600; i > 0; i-- {
		owner := &container.Container{Namespace: Hostile, Pod: fmt.Sprint("p", i), Name: "c"}
		certificates = append(certificates, container.Certificate{Container: owner, Path: "/tls.crt", Expires: time.Unix(int64(i), 0)})
	}
	w := start(t, scan{certificates: certificates})
	expiries := func() (count int, latest float64) {
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families := Must(parser.TextToMetricFamilies(strings.NewReader(strings.TrimPrefix(w.get("/metrics"), "200 "))))
		for _, series := range families["kubeneeds_certificate_expiry_timestamp_seconds"].GetMetric() {
			count, latest = count+1, max(latest, series.GetGauge().GetValue())
		}
		return count, latest
	}
	count, latest := expiries()
	Equal(t, count, 500)
	Equal(t, latest, 500)

	w.feed(scan{})
	count, _ = expiries()
	Equal(t, count, 0)
}

func TestFirstScanMustSucceed(t *testing.T) {
	fail := func(context.Context) (*finding.Report, []container.Certificate, error) {
		return nil, nil, errors.New("no such root")
	}
	ErrorContains(t, (&watch.Watcher{Scan: fail}).Run(t.Context(), Must(net.Listen("tcp", "127.0.0.1:0"))), "no such root")
}
