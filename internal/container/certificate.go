package container

import (
	"bytes"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/render"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

const day = 24 * time.Hour

// Certificate is one that a container sees.
type Certificate struct {
	Container *Container
	// Path is the file in the container.
	Path    string
	Expires time.Time
}

// expiry words the time left, as "in 3 days" or "2 hours ago".
func (v *view) expiry(c *credential) string {
	left := c.NotAfter.Sub(v.now)
	amount := render.Count(int(math.Round(left.Abs().Hours()/24)), "day")
	if left.Abs() < day {
		amount = render.Count(int(math.Round(left.Abs().Hours())), "hour")
	}
	if date := c.NotAfter.UTC().Format(time.DateOnly); left >= 0 {
		return fmt.Sprintf("expires in %s, on %s", amount, date)
	}
	return fmt.Sprintf("expired %s ago, on %s", amount, c.NotAfter.UTC().Format(time.DateOnly))
}

func (v *view) compareCertificates(destination string, inside, outside rootfs.Entry) []string {
	var evidence []string
	names, held := credentials(v.root, inside)
	_, current := credentials(v.host, outside)
	for _, name := range names {
		v.certificates = append(v.certificates, Certificate{v.Container, path.Join(destination, name), held[name].NotAfter})
		evidence = append(evidence, fmt.Sprintf("the container's certificate (%s) %s", held[name].Subject, v.expiry(held[name])))
		if c := current[name]; c != nil {
			evidence = append(evidence, fmt.Sprintf("the host's (%s) %s", c.Subject, v.expiry(c)))
		}
	}
	return evidence
}

// checkCredentials judges a mount that is current.
func (v *view) checkCredentials(destination string, inside rootfs.Entry) {
	names, found := credentials(v.root, inside)
	// Of rotated certificates, old ones stay beside the current one.
	superseded := func(c *credential) bool {
		return slices.ContainsFunc(names, func(other string) bool {
			return bytes.Equal(found[other].RawSubject, c.RawSubject) && found[other].NotAfter.After(c.NotAfter)
		})
	}
	for _, name := range names {
		c, file := found[name], path.Join(destination, name)
		if superseded(c) {
			continue
		}
		v.certificates = append(v.certificates, Certificate{v.Container, file, c.NotAfter})
		// A certificate that lives less than a day is meant to be close to its end.
		if left := c.NotAfter.Sub(v.now); left < 0 || left < 30*day && c.NotAfter.Sub(c.NotBefore) >= day {
			v.findings = append(v.findings, finding.Finding{
				Rule:     finding.CertificateExpiry,
				Severity: finding.Warning,
				Subject:  file,
				Fix:      "renew it, and restart the container if it does not reload",
				Message:  fmt.Sprintf("the certificate in %s (%s) %s", file, c.Subject, v.expiry(c)),
			})
		}
		if c.embedded && (len(names) == 1 || strings.Contains(v.host.Text(v.proc("cmdline"))+v.host.Text(v.proc("environ")), file)) {
			v.checkReloaded(file, c)
		}
	}
}

func (v *view) checkReloaded(file string, c *credential) {
	const ticksPerSecond, startField, slack = 100, 19, time.Second
	stat := v.host.Text(v.proc("stat"))
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	uptime := strings.Fields(v.host.Text("/proc/uptime"))
	entry, err := v.root.Stat(file)
	if err != nil || len(fields) <= startField || len(uptime) == 0 || statOf(entry) == nil {
		return
	}
	ticks, _ := strconv.ParseFloat(fields[startField], 64)
	seconds, _ := strconv.ParseFloat(uptime[0], 64)
	started := time.Now().Add(-time.Duration((seconds - ticks/ticksPerSecond) * float64(time.Second)))
	if changed := statOf(entry).ModTime(); changed.After(started.Add(slack)) {
		v.findings = append(v.findings, finding.Finding{
			Rule:     finding.StaleCredentials,
			Severity: finding.Warning,
			Subject:  file,
			Message:  file + " was renewed after the process started, and client-go never reloads an embedded certificate",
			Evidence: []string{
				fmt.Sprintf("the process started %s; the file changed %s", started.UTC().Format(time.RFC3339), changed.UTC().Format(time.RFC3339)),
				fmt.Sprintf("the new certificate (%s) %s", c.Subject, v.expiry(c)),
			},
			Fix: "restart the container; to avoid that, name the certificate and key by path, which client-go does reload",
		})
	}
}
