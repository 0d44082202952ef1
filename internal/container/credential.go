package container

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// credential is a file's certificate. Nothing else of the file is kept.
type credential struct {
	*x509.Certificate
	// embedded is set if it is inside a kubeconfig.
	embedded bool
}

type kubeconfig struct {
	CurrentContext string `yaml:"current-context"`
	Contexts       []struct {
		Name    string
		Context struct{ User string }
	}
	Users []struct {
		Name string
		User kubeconfigUser
	}
}

type kubeconfigUser struct {
	Data string `yaml:"client-certificate-data"`
	Path string `yaml:"client-certificate"`
}

// currentUser returns the user of the current context, or else the first.
func (k kubeconfig) currentUser() kubeconfigUser {
	for _, current := range k.Contexts {
		for _, user := range k.Users {
			if current.Name == k.CurrentContext && user.Name == current.Context.User {
				return user.User
			}
		}
	}
	return k.Users[0].User
}

func readCredential(root *rootfs.Root, entry rootfs.Entry, followPaths bool) *credential {
	const largest, largestChain = 256 << 10, 4
	if entry.File == nil || !entry.Mode.IsRegular() || entry.Size > largest {
		return nil
	}
	content, _ := entry.Read()
	var config kubeconfig
	embedded := bytes.Contains(content, []byte("client-certificate")) && yaml.Unmarshal(content, &config) == nil && len(config.Users) > 0
	if embedded {
		user := config.currentUser()
		if user.Data == "" && followPaths {
			if !path.IsAbs(user.Path) {
				user.Path = path.Dir(entry.Path) + "/" + user.Path
			}
			named, _ := root.Stat(user.Path)
			return readCredential(root, named, false)
		}
		content, _ = base64.StdEncoding.DecodeString(user.Data)
	}
	if bytes.Count(content, []byte("BEGIN CERTIFICATE")) > largestChain {
		return nil // a bundle of authorities, some of which are always about to expire
	}
	for block, rest := pem.Decode(bytes.TrimPrefix(content, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return &credential{certificate, embedded}
		}
	}
	return nil
}

// credentials returns those of a mounted file, or of the files in a small
// mounted directory, by their names in it.
func credentials(root *rootfs.Root, mounted rootfs.Entry) (names []string, found map[string]*credential) {
	const mostFiles = 64
	candidates := []string{""}
	if mounted.File != nil && mounted.Mode.IsDir() {
		candidates, _ = root.ReadDir(mounted.Path)
	}
	found = map[string]*credential{}
	for _, name := range candidates {
		likely := name == "" || strings.Contains(name, "kubeconfig") || slices.Contains([]string{".crt", ".pem", ".cert", ".conf"}, path.Ext(name))
		if !likely || len(candidates) > mostFiles || mounted.File == nil {
			continue
		}
		entry, _ := root.Stat(path.Join(mounted.Path, name))
		if c := readCredential(root, entry, true); c != nil {
			names, found[name] = append(names, name), c
		}
	}
	return names, found
}
