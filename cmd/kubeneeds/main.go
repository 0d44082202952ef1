// Command kubeneeds finds out what Kubernetes node components need, checks the
// place where they run, and gives the fix.
package main

import (
	"os"

	"github.com/kubeneeds/kubeneeds/internal/cli"
)

func main() { os.Exit(cli.Main()) }
