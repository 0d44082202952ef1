package node_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/node"
)

func ExampleCheck() {
	// An installer leaves Root empty; this one is a system with no tools at all.
	root, err := os.MkdirTemp("", "node")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	if err := os.Mkdir(filepath.Join(root, "usr"), 0o755); err != nil {
		log.Panic(err)
	}

	report, err := node.Check(node.Options{Root: root, KubeVersion: "v1.32.3", Mode: "nftables", KubeProxy: "host"})
	if err != nil {
		log.Panic(err)
	}
	for _, f := range report.Findings {
		if f.Severity == finding.Error {
			fmt.Println(f.Message)
		}
	}
	// Output:
	// mount is not on this host
	// nft is not on this host
	// umount is not on this host
}
