package oci

import (
	"testing"
	"time"
)

// Hurry shortens the waits between attempts, and the patience with a silent server.
func Hurry(t *testing.T, stall time.Duration) {
	t.Helper()
	oldStall, oldDelay := stallTimeout, retryDelay
	stallTimeout, retryDelay = stall, time.Millisecond
	t.Cleanup(func() { stallTimeout, retryDelay = oldStall, oldDelay })
}
