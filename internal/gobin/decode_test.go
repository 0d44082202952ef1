package gobin

import (
	"slices"
	"testing"
)

func FuzzMachineCode(f *testing.F) {
	f.Add([]byte("\x48\x8d\x05\x00\x00\x00\x00\xbb\x03\x00\x00\x00\x75\xf2\xff\xd2\xc3"))
	f.Add([]byte("\x00\x00\x00\x90\x00\x04\x00\x91\x20\x00\x82\x9a\x40\x00\x3f\xd6\xc0\x03\x5f\xd6"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, arch := range []architecture{amd64{}, arm64{}} {
			arch.scan(code, 0x1000, func(_, _ uint64) {}, func(uint64) {})
			arch.scanReferences(code, 0x1000, func(_, _ uint64, _ bool) {})
			b := newBody(0, arch.decode(code, 0x1000))
			if !slices.IsSortedFunc(b.steps, func(x, y step) int { return int(x.address - y.address) }) {
				t.Error("the steps are out of order")
			}
			a := newAnalysis(nil, &functionTable{}, arch, true)
			for _, c := range b.methodCalls() {
				b.runsResult(c, b.methodCalls())
				a.origins(b, c.step, stringIn(0), 0)
			}
		}
	})
}
