package image_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/kubeneeds/kubeneeds/finding"
	"github.com/kubeneeds/kubeneeds/image"
)

func ExampleCheck() {
	root, err := os.MkdirTemp("", "root")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	if err := os.WriteFile(filepath.Join(root, "start"), []byte("#!/bin/bash\n"), 0o755); err != nil {
		log.Panic(err)
	}

	report, err := image.Check(context.Background(), []string{"rootfs:" + root}, image.Options{Require: []string{"/start"}})
	if err != nil {
		log.Panic(err)
	}
	for _, f := range report.Findings {
		fmt.Println(f.Rule+":", f.Message)
	}
	fmt.Println("fails:", report.Fails(finding.Error))
	// Output:
	// missing-interpreter: start cannot start: /bin/bash is not in the image
	// fails: true
}
