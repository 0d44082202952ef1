package bundle

import (
	"cmp"
	"fmt"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/gobin"
	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// wants lists the programs, with a component's as its binary in the target needs them.
func (j *job) wants(target *rootfs.Root) (wants []want, remarks []string, err error) {
	for _, name := range j.Programs {
		wants = append(wants, want{names: catalog.Choice{name}, why: "asked for"})
	}
	if j.For == "" {
		return wants, nil, nil
	}
	component := j.Catalog.Component(j.For)
	if component == nil {
		return nil, nil, fmt.Errorf("--for: %q is no component; \"kubeneeds explain\" lists them", j.For)
	}
	var binary *gobin.Binary
	if !target.Live() {
		target.Walk("/", func(entry rootfs.Entry) {
			if entry.Mode&0o111 != 0 && component.Detect.MatchesGo(entry.GoIdentity()) {
				binary = entry.GoIdentity()
			}
		})
	}
	instance := j.Catalog.Instance(component, j.Choices.Version, binary)
	if instance.Remark != "" {
		remarks = []string{"For " + instance.Name + ", " + instance.Remark + "; choose with --kube-version."}
	}
	mode := cmp.Or(j.Choices.Mode, cmp.Or(instance.AvailableModes()...))
	enabled := instance.Enabled(j.Choices.Features, nil)
	for _, need := range instance.NeedsIn(mode) {
		if severity := need.Severity.Level(); need.Kind == catalog.Program && enabled[need.Feature] && severity != finding.Note {
			wants = append(wants, want{names: need.Choice(), why: "run by " + instance.Name, optional: severity != finding.Error})
		}
	}
	if len(wants) == 0 {
		return nil, nil, fmt.Errorf("%s needs no program, unless --feature turns one on", instance.Name)
	}
	return wants, remarks, instance.CheckMode(mode)
}
