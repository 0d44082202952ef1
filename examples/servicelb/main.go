// Command servicelb is a small load balancer controller in the manner of k3s's:
// it gives each LoadBalancer Service a DaemonSet that forwards its ports. It asks
// the API server whether status.hostIPs may be used, and does not trust the
// defaults of the Kubernetes version that it was built against.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apps "k8s.io/client-go/applyconfigurations/apps/v1"
	core "k8s.io/client-go/applyconfigurations/core/v1"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeneeds/kubeneeds/gates"
)

func main() {
	kubeconfig := flag.String("kubeconfig", os.Getenv("KUBECONFIG"), "the kubeconfig; empty inside a cluster")
	image := flag.String("image", "rancher/klipper-lb", "the image that forwards traffic")
	once := flag.Bool("once", false, "reconcile once, and exit")
	flag.Parse()
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	for ctx.Err() == nil {
		if err = reconcile(ctx, config, *image); *once {
			break
		} else if err != nil {
			log.Print(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(30 * time.Second):
		}
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// reconcile asks again each time, since an upgrade changes the answer.
func reconcile(ctx context.Context, config *rest.Config, image string) error {
	services, err := coreclient.NewForConfigOrDie(config).Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var server *gates.Server
	for _, service := range services.Items {
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
			continue
		}
		if server == nil {
			// Without access to /metrics it tries a DaemonSet, which it may create here.
			server, err = gates.Discover(ctx, config, gates.Options{Gates: []string{"PodHostIPs"}, Namespace: service.Namespace})
			if err != nil {
				return err
			}
		}
		hostIP, gate := "status.hostIP", server.Gate("PodHostIPs")
		if gate.State == gates.Enabled {
			hostIP = "status.hostIPs"
		}
		_, err = appsclient.NewForConfigOrDie(config).DaemonSets(service.Namespace).
			Apply(ctx, daemonSet(&service, image, hostIP), metav1.ApplyOptions{FieldManager: "servicelb", Force: true})
		if err != nil {
			return err
		}
		log.Printf("%s/%s uses %s (PodHostIPs is %s, by %s)", service.Namespace, service.Name, hostIP, gate.State, gate.Source)
	}
	return nil
}

// daemonSet is owned by its Service, so it goes when that does.
func daemonSet(service *corev1.Service, image, hostIP string) *apps.DaemonSetApplyConfiguration {
	labels, pod := map[string]string{"servicelb": service.Name}, core.PodSpec()
	for _, port := range service.Spec.Ports {
		variable := func(name, value string) *core.EnvVarApplyConfiguration {
			return core.EnvVar().WithName(name).WithValue(value)
		}
		toPort := port.Port
		toIPs := variable("DEST_IPS", strings.Join(service.Spec.ClusterIPs, ","))
		if service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
			toPort = port.NodePort
			source := core.EnvVarSource().WithFieldRef(core.ObjectFieldSelector().WithFieldPath(hostIP))
			toIPs = core.EnvVar().WithName("DEST_IPS").WithValueFrom(source)
		}
		pod.WithContainers(core.Container().WithName(strings.ToLower(fmt.Sprintf("lb-%s-%d", port.Protocol, port.Port))).WithImage(image).
			WithPorts(core.ContainerPort().WithContainerPort(port.Port).WithHostPort(port.Port).WithProtocol(port.Protocol)).
			WithSecurityContext(core.SecurityContext().WithCapabilities(core.Capabilities().WithAdd("NET_ADMIN"))).
			WithEnv(variable("SRC_PORT", fmt.Sprint(port.Port)), variable("SRC_RANGES", "0.0.0.0/0"),
				variable("DEST_PROTO", string(port.Protocol)), variable("DEST_PORT", fmt.Sprint(toPort)), toIPs))
	}
	return apps.DaemonSet("svclb-"+service.Name, service.Namespace).
		WithOwnerReferences(meta.OwnerReference().WithAPIVersion("v1").WithKind("Service").WithName(service.Name).WithUID(service.UID)).
		WithSpec(apps.DaemonSetSpec().WithSelector(meta.LabelSelector().WithMatchLabels(labels)).
			WithTemplate(core.PodTemplateSpec().WithLabels(labels).WithSpec(pod)))
}
