# Runs "kubeneeds watch" on every Linux node. Set newName and newTag to where
# you pushed the image that "make image" builds.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeneeds
resources: [daemonset.yaml]
images:
  - {name: kubeneeds, newName: localhost/kubeneeds, newTag: dev}
