package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeneeds/kubeneeds/internal/kube"
)

// kubeFlags are kubectl's usual flags.
type kubeFlags struct {
	file      string
	overrides clientcmd.ConfigOverrides
}

func addKubeFlags(cmd *cobra.Command) *kubeFlags {
	f, names := &kubeFlags{}, clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	cmd.Flags().StringVar(&f.file, "kubeconfig", "", "the kubeconfig `FILE`")
	clientcmd.BindOverrideFlags(&f.overrides, cmd.Flags(), names)
	// The rare ones work, but would bury this command's own.
	for _, name := range []string{
		"as-uid", "as-group", "certificate-authority", "client-certificate", "client-key", "cluster", "disable-compression",
		"insecure-skip-tls-verify", "password", "proxy-url", "tls-server-name", "token", "user", "username",
	} {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			flag.Hidden = true
		}
	}
	return f
}

func (f *kubeFlags) client() (*kube.Client, error) { return kube.Load(f.file, &f.overrides) }
