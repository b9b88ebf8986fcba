package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/tools/internal/process"
)

// LogNodeName is the node of StartLogNode.
const LogNodeName = "logs"

// LogNode is a kwok that runs the pods bound to LogNodeName, and serves the API server one log for
// all their containers. A stream that follows it ends only with the process.
type LogNode struct {
	*Process
	cluster       *Cluster
	file, address string
	args          []string
}

// StartLogNode gives a cluster that has no other nodes one whose pods have logs.
func (c *Cluster) StartLogNode(ctx context.Context) (*LogNode, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	ports, err := c.sandbox.ports.Reserve(1)
	if err != nil {
		return nil, err
	}
	n := &LogNode{cluster: c, file: c.sandbox.path(c.Name, "containers.log"), address: process.Loopback(ports[0])}
	config, err := render(c, "logs.yaml", n.file)
	if err := errors.Join(err, writeFile(n.file, nil), c.create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: LogNodeName},
		// kwok would make the node's name its host name, which the API server would look up in DNS.
		Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "127.0.0.1"}}},
	})); err != nil {
		return nil, err
	}
	stock := filepath.Join(c.sandbox.tools.kwok.source, "kustomize", "stage")
	n.args = []string{
		"--kubeconfig=" + c.Kubeconfig, "--manage-single-node=" + LogNodeName, "--cidr=127.64.0.1/16", "--node-ip=127.0.0.1",
		"--node-port=" + strconv.Itoa(ports[0]), "--server-address=" + n.address,
		"--config=" + filepath.Join(stock, "node", "fast", "node-initialize.yaml"),
		"--config=" + filepath.Join(stock, "pod", "fast", "pod-ready.yaml"),
		"--config=" + config,
	}
	return n, n.Start(ctx)
}

// Start undoes Kill, at the same address and with the same log, as when a kubelet restarts.
func (n *LogNode) Start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	started, err := n.cluster.run("kwok-logs", n.cluster.sandbox.tools.kwok.binary, n.args...)
	if err != nil {
		return err
	}
	n.Process = started
	if err := n.Await(ctx, answersOK(http.DefaultClient, "http://"+n.address+"/healthz")); err != nil {
		return err
	}
	return n.Await(ctx, n.cluster.nodesReady)
}

// Log adds a line to the log, as a container runtime would.
func (n *LogNode) Log(line string) error { return n.LogAt(time.Now(), line+"\n") }

// LogAt adds one entry with the given time. Text that has no newline at its end is a part of a line.
func (n *LogNode) LogAt(at time.Time, text string) error {
	file, err := os.OpenFile(n.file, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	tag := "P"
	if line, full := strings.CutSuffix(text, "\n"); full {
		tag, text = "F", line
	}
	_, err = fmt.Fprintf(file, "%s stdout %s %s\n", at.UTC().Format(time.RFC3339Nano), tag, text)
	return errors.Join(err, file.Close())
}
