package manifest

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/catalog"
	"github.com/kubeneeds/kubeneeds/internal/kubever"
	"github.com/kubeneeds/kubeneeds/internal/verify"
)

// fileSystemTypes returns the types that the StorageClasses ask for. With several
// provisioners it returns none, as nothing says which image is whose.
func fileSystemTypes(objects []*Object) []string {
	var types, provisioners []string
	for _, o := range objects {
		if o.Kind == "StorageClass" {
			parameters := child(o.Node, "parameters")
			provisioners = append(provisioners, text(o.Node, "provisioner"))
			types = append(types, strings.ToLower(cmp.Or(text(parameters, "csi.storage.k8s.io/fstype"), text(parameters, "fsType"))))
		}
	}
	if len(slices.Compact(provisioners)) > 1 {
		return nil
	}
	return types
}

// checkVolumeTools requires the host's tools for each type of volume that an
// object uses. The catalog names such a feature as the volume's key does.
func (c *checker) checkVolumeTools(o *Object, p *pod) {
	var volumes []*yaml.Node
	if p != nil {
		volumes = items(p.spec, "volumes")
	} else if o.Kind == "PersistentVolume" {
		volumes = []*yaml.Node{child(o.Node, "spec")}
	}
	if c.Host == nil || len(volumes) == 0 {
		return
	}
	for _, component := range c.Catalog.Components {
		for _, need := range c.Catalog.Instance(component, kubever.Version{}, nil).NeedsIn("") {
			isUsed := func(volume *yaml.Node) bool { return child(volume, need.Feature) != nil }
			if component.Place == catalog.Host && need.Kind == catalog.Program && slices.ContainsFunc(volumes, isUsed) {
				why := append(need.Reasons(component.Name), o.String()+" has such a volume")
				c.Host.Require(c.Host.Loader, verify.Demand{Names: need.Choice(), Severity: need.Severity.Level(), Why: why})
			}
		}
	}
}
