package kube

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
)

// Load returns the client of a kubeconfig, found as kubectl finds it if file is "".
func Load(file string, overrides *clientcmd.ConfigOverrides) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = file, nil
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loaded.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: give --kubeconfig, or set KUBECONFIG")
	} else if err != nil {
		// A parser's message can quote the file, which holds keys.
		unparsable := func(name string) bool {
			_, err := clientcmd.LoadFromFile(name)
			_, isFileError := errors.AsType[*os.PathError](err)
			return err != nil && !isFileError
		}
		if names := rules.GetLoadingPrecedence(); slices.ContainsFunc(names, unparsable) {
			return nil, fmt.Errorf("%s is not a valid kubeconfig", names[slices.IndexFunc(names, unparsable)])
		}
		return nil, err
	}
	client, err := New(config)
	if err != nil {
		return nil, err
	}
	client.Namespace, _, err = loaded.Namespace()
	return client, err
}
