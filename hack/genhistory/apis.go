package main

import (
	"slices"
	"strings"
)

// lifetime is the minors that serve a kind. A zero end is open.
type lifetime struct{ from, to minor }

func (l lifetime) String() string {
	if l == (lifetime{}) {
		return ""
	}
	text := ".."
	if l.from != 0 {
		text = l.from.String() + text
	}
	if l.to != 0 {
		text += l.to.String()
	}
	return text
}

// documentedAPIs has the kinds with an end that lies outside the measured minors.
// Removals are from the deprecation guide, additions from k8s.io/api's lifecycle tags.
var documentedAPIs = []struct {
	apiVersion, kinds string
	served            lifetime
}{
	{"apps/v1beta1", "Deployment StatefulSet", lifetime{0, 15}},
	{"apps/v1beta2", "DaemonSet Deployment ReplicaSet StatefulSet", lifetime{0, 15}},
	{"extensions/v1beta1", "DaemonSet Deployment NetworkPolicy PodSecurityPolicy ReplicaSet", lifetime{0, 15}},
	{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", lifetime{0, 21}},
	{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", lifetime{0, 21}},
	{"apiregistration.k8s.io/v1beta1", "APIService", lifetime{0, 21}},
	{"certificates.k8s.io/v1beta1", "CertificateSigningRequest", lifetime{0, 21}},
	{"coordination.k8s.io/v1beta1", "Lease", lifetime{0, 21}},
	{"extensions/v1beta1", "Ingress", lifetime{0, 21}},
	{"networking.k8s.io/v1beta1", "Ingress IngressClass", lifetime{0, 21}},
	{"rbac.authorization.k8s.io/v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding", lifetime{0, 21}},
	{"scheduling.k8s.io/v1beta1", "PriorityClass", lifetime{0, 21}},
	{"storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", lifetime{0, 21}},
	{"storage.k8s.io/v1beta1", "CSIStorageCapacity", lifetime{0, 26}},
	{"flowcontrol.apiserver.k8s.io/v1beta2", "FlowSchema PriorityLevelConfiguration", lifetime{0, 28}},
	{"flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema PriorityLevelConfiguration", lifetime{26, 31}},
}

// lifetimes runs each kind from the first measured minor that serves it to the last.
// A documented lifetime replaces that, unless a measurement contradicts it.
func (h history) lifetimes() map[string]lifetime {
	measured := h.measured()
	served := map[string]lifetime{}
	for i, m := range measured {
		for kind := range h[m].kinds {
			l, seen := served[kind]
			if !seen && i > 0 {
				l.from = m
			}
			l.to = m
			if i == len(measured)-1 {
				l.to = 0
			}
			served[kind] = l
		}
	}
	for _, row := range documentedAPIs {
		for kind := range strings.FieldsSeq(row.kinds) {
			key, l := row.apiVersion+" "+kind, row.served
			contradicts := func(m minor) bool { return h[m].kinds[key] != (l.from <= m && (l.to == 0 || m <= l.to)) }
			if !slices.ContainsFunc(measured, contradicts) {
				served[key] = l
			}
		}
	}
	return served
}
