package kubever_test

import (
	"testing"

	"github.com/kubeneeds/kubeneeds/internal/kubever"
	. "github.com/kubeneeds/kubeneeds/internal/testkit"
)

var spellings = map[string]string{
	"1.28": "1.28", "V1.28.x": "1.28", "v1.28.15+rke2r1": "1.28.15", "v1.31.0-eks-a737599": "1.31.0", "1.29.4-gke.200": "1.29.4",
	"v1.28.15-rke2r1-build20241023": "1.28.15", "1.30+": "1.30", "v1.26.5_k3s1": "1.26.5", "5.15.0-1051-azure": "5.15.0",
	"latest": "", "1": "", "1.x": "", "1.28abc": "", "1,28": "",
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		if v, err := kubever.Parse(text); (err != nil) != (want == "") || err == nil && v.String() != want {
			t.Errorf("%q: got %v, %v; want %q", text, v, err, want)
		}
	}
}

func TestRange(t *testing.T) {
	for text, want := range map[string]bool{"..1.31": true, "1.31": true, "1.31..": true, "1.32..": false, "..1.31.3": false, "1.9..1.40": true} {
		Equal(t, Must(kubever.ParseRange(text)).Contains(Must(kubever.Parse("1.31.4"))), want)
	}
	_, err := kubever.ParseRange("1.32..1.31")
	ErrorContains(t, err, "not a range")
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := kubever.Parse(text); err == nil {
			Equal(t, Must(kubever.Parse(v.String())), v)
		}
	})
}
