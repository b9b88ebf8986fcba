// Package kubectl words the commands that runhub offers to people.
//
// A command gets pasted into a shell whose context may be any cluster of the fleet, and MultiKueue
// gives an original and its copies the same name. So one that deletes must name its object by UID.
package kubectl

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
)

// Object is one incarnation of a namespaced object, of any API group but the core one.
type Object struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
	UID             types.UID
}

// Delete returns a command that deletes this very object, and that the API server refuses for any
// other of its name. kubectl has no flag for that precondition.
func Delete(context string, object Object) string {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &object.UID}}
	if object.Resource.Group == batchv1.GroupName { // By default, the API server leaves a Job's pods running.
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	}
	body, _ := json.Marshal(options) // This cannot fail, since the options hold only strings.
	command := "echo " + ShellWord(string(body)) + " | kubectl --context " + ShellWord(context)
	resource := object.Resource
	return command + " delete -f - --raw " + ShellWord(path.Join("/apis", resource.Group, resource.Version, "namespaces", object.Namespace, resource.Resource, object.Name))
}

// RemoveCopy returns the command that deletes an attempt's copy, or "" if the copy's UID is unknown. If context is
// empty, the command uses gcloud's context name for the worker, or else the worker's own name.
func RemoveCopy(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, context string) string {
	kind := kinds.Of(run)
	object := Object{Resource: kind.Resource(), Namespace: run.Namespace, Name: run.Spec.Source.Name, UID: attempt.UID}
	if kind.Parent { // The parent is deleted, since it would recreate a deleted child.
		object.UID = attempt.ParentUID
	} else if kind.FromWorkloads { // Kueue stops the pods of a Workload that is gone.
		object.Name = run.Status.WorkloadName
	}
	if object.UID == "" || object.Name == "" {
		return ""
	}
	return Delete(cmp.Or(context, GcloudContext(attempt.Identity), attempt.Cluster), object)
}

// GcloudContext is the name that gcloud gives a cluster in a kubeconfig, or empty.
func GcloudContext(identity v1alpha1.ClusterIdentity) string {
	if !identity.Known() {
		return ""
	}
	return "gke_" + identity.Project + "_" + identity.Location + "_" + identity.Name
}

// ShellWord quotes text for a POSIX shell, if it needs that.
func ShellWord(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@._:/-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
