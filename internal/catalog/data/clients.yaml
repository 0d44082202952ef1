# What programs ask of the API server at run time.
schemaVersion: 1
clients:
  - name: calico-endpointslices
    images: [calico/node, calico/typha]
    versions: 3.20..3.22
    api: discovery.k8s.io/v1beta1 EndpointSlice
    without: it never becomes ready
    source: projectcalico/calico#6990
  - name: csi-volume-attributes
    images: [csi-provisioner]
    versions: 6.0..
    argument: VolumeAttributesClass=true
    api: storage.k8s.io/v1 VolumeAttributesClass
    severity: warning
    without: claims that name a VolumeAttributesClass do not get it
    source: gardener/gardener-extension-provider-gcp#1260
  - name: streaming-lists
    module: k8s.io/client-go
    versions: 0.35..
    gate: WatchList
    severity: note
    without: its streaming lists are refused; informers then fall back to plain lists, and other callers fail
    source: kubernetes/kubernetes#135583
