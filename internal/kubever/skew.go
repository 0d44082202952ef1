package kubever

import "fmt"

// Skew words how v lies outside the minors from behind below other up to ahead
// above it, as in "newer than". It returns "" if v lies within.
func Skew(v, other Version, behind, ahead int) string {
	switch distance := v.Minor - other.Minor; {
	case distance > ahead && ahead == 0:
		return "newer than"
	case distance > ahead:
		return fmt.Sprintf("%d minor versions newer than", distance)
	case -distance > behind:
		return fmt.Sprintf("%d minor versions older than", -distance)
	}
	return ""
}

// NodeLag is how many minors a kubelet or kube-proxy of version v may lag.
func NodeLag(v Version) int {
	if v.Minor < 25 {
		return 2
	}
	return 3
}

// NodeSkew is [Skew] for a kubelet or kube-proxy beside an API server.
func NodeSkew(v, server Version) string { return Skew(v, server, NodeLag(v), 0) }
