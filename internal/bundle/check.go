package bundle

import (
	"errors"
	"fmt"
	"path"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// checkResult judges the result as the image command would. The bundled
// programs must be sound, and nothing of the target may be worse off.
func checkResult(target verify.Image, result *rootfs.Root, s *source) error {
	noFix := func(string) string { return "" }
	after := target
	after.Root = result
	bundled := after.Checker("", s.known, noFix, nil)
	bundled.Loader.Env.User = rootfs.User{} // a tool may be meant for root alone
	_, before := bundled.Result()
	for _, u := range s.units {
		if !u.helper {
			bundled.Require(bundled.Loader, verify.Demand{Names: []string{u.name}})
		}
	}
	_, findings := bundled.Result()
	for _, f := range findings[len(before):] {
		if f.Severity == finding.Error {
			return fmt.Errorf("the result would not work: %s", f.Message)
		}
	}

	survey := func(image verify.Image) ([]finding.Finding, error) {
		c := image.Checker("", s.known, noFix, nil)
		if err := c.CheckImage(image, nil, verify.Choices{}); err != nil && !errors.Is(err, verify.ErrEmpty) {
			return nil, err
		}
		_, findings := c.Result()
		return findings, nil
	}
	old, oldErr := survey(target)
	now, nowErr := survey(after)
	faulty := map[string]bool{}
	for _, f := range old {
		faulty[f.Subject] = true
	}
	for _, f := range now {
		worked := path.IsAbs(f.Subject) && target.Root.Exists(f.Subject) && !faulty[f.Subject]
		if worked && len(f.Chain) > 0 && f.Rule != finding.DuplicateSoname {
			return fmt.Errorf("the result would break what works in the target: %s", f.Message)
		}
	}
	return errors.Join(oldErr, nowErr)
}
