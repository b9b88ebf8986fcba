package record

import (
	"context"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

func TestSaysAbsent(t *testing.T) {
	jobSets := schema.GroupResource{Group: "jobset.x-k8s.io", Resource: "jobsets"}
	for name, tc := range map[string]struct {
		err  error
		want bool
	}{
		"the API server does not have it": {apierrors.NewNotFound(jobSets, "train"), true},
		"it exists":                       {nil, false},
		"the read timed out":              {context.DeadlineExceeded, false},
		"the read is forbidden":           {apierrors.NewForbidden(jobSets, "train", nil), false},
		"the resource is not served":      {apierrors.NewNotFound(schema.GroupResource{}, ""), false},
		"a gateway's own 404":             {apierrors.NewGenericServerResponse(http.StatusNotFound, "GET", jobSets, "train", "no such page", 0, true), false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := saysAbsent(tc.err, types.NamespacedName{Namespace: "team", Name: "train"}); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}
