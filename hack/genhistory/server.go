package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// server is an installed release: dir is named for its version and holds bin/.
type server struct{ script, dir string }

// getter fetches a path from a running API server.
type getter func(path string) ([]byte, error)

// serve keeps the API server up in a lab of its own while use runs.
func (s server) serve(use func(getter) error) error {
	tmp, err := os.MkdirTemp("", "genhistory")
	if err != nil {
		return err
	}
	lab := func(args ...string) ([]byte, error) {
		var stderr bytes.Buffer
		cmd := exec.Command(s.script, args...)
		cmd.Env = append(os.Environ(), "LAB="+filepath.Join(tmp, "lab"), "K8S="+filepath.Dir(s.dir))
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("lab %v: %w: %s", args, err, &stderr)
		}
		return out, nil
	}
	if _, err = lab("up", filepath.Base(s.dir)); err == nil {
		err = use(func(path string) ([]byte, error) { return lab("exec", "kubectl", "get", "--raw", path) })
	}
	_, downErr := lab("down")
	return errors.Join(err, downErr, os.Remove(tmp))
}

// try returns what kube-apiserver prints for one flag. With no network and
// no other flags it cannot start, so only a failure to run it is an error.
func (s server) try(flag string) (string, error) {
	certs, err := os.MkdirTemp("", "genhistory")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(certs)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	server := filepath.Join(s.dir, "bin", "kube-apiserver")
	out, err := exec.CommandContext(ctx, "unshare", "--net", server, "--cert-dir="+certs, flag).CombinedOutput()
	if err != nil && (len(out) == 0 || ctx.Err() != nil || bytes.HasPrefix(out, []byte("unshare:"))) {
		return "", fmt.Errorf("kube-apiserver %s: %w: %s", flag, err, out)
	}
	return string(out), nil
}
