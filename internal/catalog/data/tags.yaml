# Images whose tags are not Kubernetes versions as they stand.
schemaVersion: 1
tagSchemes:
  - name: hetzner
    images: [hcloud-cloud-controller-manager, hetzner-cloud-controller-manager]
    scheme: own
    source: hcloud-cloud-controller-manager's version policy, where v1.26.0 is for Kubernetes 1.30
  - name: gcp
    images: [cloud-provider-gcp/cloud-controller-manager]
    scheme: minor-first
    source: kubernetes/cloud-provider-gcp, docs/RELEASE.md
