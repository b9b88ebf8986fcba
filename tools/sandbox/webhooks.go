package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// installWebhooks registers those of a program's webhooks that guard the given API groups, pointed
// at baseURL on loopback.
func (c *Cluster) installWebhooks(ctx context.Context, name string, from program, baseURL string, groups ...string) error {
	manifest, err := os.ReadFile(from.webhooks)
	if err != nil {
		return err
	}
	var (
		mutating   admissionv1.MutatingWebhookConfiguration
		validating admissionv1.ValidatingWebhookConfiguration
	)
	documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(bytes.TrimPrefix(manifest, []byte("---\n"))))
	if err := errors.Join(documents.Decode(&mutating), documents.Decode(&validating)); err != nil {
		return fmt.Errorf("reading the webhooks of %s: %w", name, err)
	}
	mutating.Name, validating.Name = name+"-"+mutating.Name, name+"-"+validating.Name

	adapt := func(rules []admissionv1.RuleWithOperations, config *admissionv1.WebhookClientConfig) *metav1.LabelSelector {
		*config = admissionv1.WebhookClientConfig{URL: new(baseURL + *config.Service.Path), CABundle: c.sandbox.pki.CACert}
		if name != "jobset" || !slices.Contains(rules[0].Resources, "pods") {
			return nil
		}
		// As in JobSet's release manifests, its pod webhooks see only its own pods.
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: jobset.JobSetNameKey, Operator: metav1.LabelSelectorOpExists},
		}}
	}
	unwanted := func(rules []admissionv1.RuleWithOperations) bool {
		return !slices.Contains(groups, rules[0].APIGroups[0])
	}

	mutating.Webhooks = slices.DeleteFunc(mutating.Webhooks, func(h admissionv1.MutatingWebhook) bool { return unwanted(h.Rules) })
	for i := range mutating.Webhooks {
		hook := &mutating.Webhooks[i]
		hook.ObjectSelector = adapt(hook.Rules, &hook.ClientConfig)
	}
	validating.Webhooks = slices.DeleteFunc(validating.Webhooks, func(h admissionv1.ValidatingWebhook) bool {
		// Kueue v0.19 would refuse every copy of a JAXJob, which supportedPrebuiltWlJobGVKs lacks (jobframework/validation.go).
		return unwanted(h.Rules) || h.Name == "vjaxjob.kb.io"
	})
	for i := range validating.Webhooks {
		hook := &validating.Webhooks[i]
		hook.ObjectSelector = adapt(hook.Rules, &hook.ClientConfig)
	}
	return c.create(ctx, &mutating, &validating)
}
