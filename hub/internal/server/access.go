package server

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	// answerLifetime is how long the manager's answer to a review is cached. Together with watchReview, it makes a
	// withdrawn right take effect within a minute.
	answerLifetime = 10 * time.Second
	maxAnswers     = 8192
	// reviewTimeout is how long the manager gets to answer a review, before the reader's request is refused.
	reviewTimeout = 5 * time.Second
	// tokenReviewsPerSecond keeps strangers from loading the manager through the hub.
	tokenReviewsPerSecond = 100
	// maxGroups bounds the reviews that one request can cause.
	maxGroups = 32
	// clientCAs is the ConfigMap in which an API server says which client certificates it accepts.
	clientCAs = "extension-apiserver-authentication"
)

func runsResource() schema.GroupResource {
	return schema.GroupResource{Group: v1alpha1.Group, Resource: "mlruns"}
}

// access asks the manager who a reader is, and what they may do.
type access struct {
	manager      kubernetes.Interface
	answers      *cache.LRUExpireCache
	tokenReviews *rate.Limiter
}

func newAccess(manager kubernetes.Interface, clock clock.PassiveClock) *access {
	return &access{manager, cache.NewLRUExpireCacheWithClock(maxAnswers, clock), rate.NewLimiter(tokenReviewsPerSecond, tokenReviewsPerSecond)}
}

// ask returns the manager's recent answer to a question, or a new one. A failure is not kept, and lets nobody in.
func ask[Question, Answer any](ctx context.Context, a *access, question Question, review func(context.Context) (Answer, error)) (Answer, error) {
	text, _ := json.Marshal(question) // A question holds only text, so this cannot fail.
	key := sha256.Sum256(text)        // The question is hashed because it may hold a token.
	cached, _ := a.answers.Get(key)
	if answer, ok := cached.(Answer); ok {
		return answer, nil
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	answer, err := review(ctx)
	if err != nil {
		return answer, managerFailure(err)
	}
	a.answers.Add(key, answer, answerLifetime)
	return answer, nil
}

func managerFailure(err error) error {
	if _, known := errors.AsType[*refusalError](err); known {
		return err
	} else if apierrors.IsForbidden(err) {
		return refusal(http.StatusServiceUnavailable, "the hub may not ask the manager who you are; its operator has to run `runhub install manager --context MANAGER`")
	}
	return refusal(http.StatusServiceUnavailable, "the hub cannot ask the manager what you may read; try again once that is up")
}

// authenticate prefers a client certificate to a token, as an API server does.
func (a *access) authenticate(r *http.Request) (user.Info, error) {
	if who, fromPage := r.Context().Value(readerKey{}).(user.Info); fromPage {
		return who, nil
	}
	var (
		response *authenticator.Response
		known    bool
	)
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		options, err := a.verifyOptions(r.Context())
		if err != nil {
			return nil, err
		}
		response, known, _ = x509request.New(options, x509request.CommonNameUserConversion).AuthenticateRequest(r) // A bad certificate counts as none.
	}
	if !known {
		var err error
		// The library takes the token out of the request, and a watch has to present it again.
		response, known, err = bearertoken.New(authenticator.TokenFunc(a.reviewToken)).AuthenticateRequest(r.Clone(r.Context()))
		if _, unanswered := errors.AsType[*refusalError](err); unanswered {
			return nil, err
		}
	}
	if !known {
		return nil, refusal(http.StatusUnauthorized, "send a bearer token or a client certificate that the manager accepts")
	}
	who := response.User
	return &user.DefaultInfo{Name: who.GetName(), UID: who.GetUID(), Groups: authenticatedGroups(who.GetGroups()), Extra: who.GetExtra()}, nil
}

func authenticatedGroups(groups []string) []string {
	if slices.Contains(groups, user.AllAuthenticated) || slices.Contains(groups, user.AllUnauthenticated) {
		return groups
	}
	return append(slices.Clip(groups), user.AllAuthenticated)
}

func (a *access) verifyOptions(ctx context.Context) (options x509.VerifyOptions, err error) {
	options = x509request.DefaultVerifyOptions()
	options.Roots, err = ask(ctx, a, clientCAs, func(ctx context.Context) (*x509.CertPool, error) {
		roots := x509.NewCertPool() // A nil pool would trust the machine's own CAs.
		published, err := a.manager.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, clientCAs, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return roots, nil
		} else if err == nil {
			roots.AppendCertsFromPEM([]byte(published.Data["client-ca-file"]))
		}
		return roots, err
	})
	return options, err
}

func (a *access) reviewToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	spec := authenticationv1.TokenReviewSpec{Token: token}
	review, err := ask(ctx, a, spec, func(ctx context.Context) (*authenticationv1.TokenReviewStatus, error) {
		if !a.tokenReviews.Allow() {
			return nil, refusal(http.StatusTooManyRequests, "the hub is being sent more than %d new tokens a second; try again", tokenReviewsPerSecond)
		}
		review, err := a.manager.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{Spec: spec}, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		return new(review.Status), nil
	})
	if err != nil || !review.Authenticated {
		return nil, false, err
	}
	who := &user.DefaultInfo{Name: review.User.Username, UID: review.User.UID, Groups: review.User.Groups, Extra: map[string][]string{}}
	for key, values := range review.User.Extra {
		who.Extra[key] = values
	}
	return &authenticator.Response{User: who}, true, nil
}

func (a *access) allows(ctx context.Context, who user.Info, action authorizationv1.ResourceAttributes) (bool, error) {
	return a.allowsIn(ctx, who, action, "")
}

func (a *access) allowsIn(ctx context.Context, who user.Info, action authorizationv1.ResourceAttributes, namespace types.UID) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: map[string]authorizationv1.ExtraValue{}, ResourceAttributes: &action,
	}
	for key, values := range who.GetExtra() {
		spec.Extra[key] = values
	}
	question := struct {
		Review    authorizationv1.SubjectAccessReviewSpec
		Namespace types.UID
	}{spec, namespace}
	return ask(ctx, a, question, func(ctx context.Context) (bool, error) {
		review, err := a.manager.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
}

// impersonate honours kubectl's --as and --as-group. To ignore them would show more than was asked for.
func (a *access) impersonate(r *http.Request, who user.Info) (user.Info, error) {
	name, groups := r.Header.Get(authenticationv1.ImpersonateUserHeader), r.Header.Values(authenticationv1.ImpersonateGroupHeader)
	for header := range r.Header {
		if strings.HasPrefix(header, "Impersonate-") && (name == "" || header != authenticationv1.ImpersonateUserHeader && header != authenticationv1.ImpersonateGroupHeader) {
			return nil, refusal(http.StatusBadRequest, "the hub impersonates only a user, with or without groups")
		}
	}
	if name == "" {
		return who, nil
	} else if len(groups) > maxGroups {
		return nil, refusal(http.StatusBadRequest, "the hub impersonates %d groups at most", maxGroups)
	}
	needs := []authorizationv1.ResourceAttributes{{Resource: "users", Name: name}}
	for _, group := range groups {
		needs = append(needs, authorizationv1.ResourceAttributes{Resource: "groups", Name: group})
	}
	if namespace, account, err := serviceaccount.SplitUsername(name); err == nil {
		if needs[0] = (authorizationv1.ResourceAttributes{Resource: "serviceaccounts", Namespace: namespace, Name: account}); groups == nil {
			groups = serviceaccount.MakeGroupNames(namespace)
		}
	}
	for _, need := range needs {
		need.Verb = "impersonate"
		if allowed, err := a.allows(r.Context(), who, need); err != nil {
			return nil, err
		} else if !allowed {
			return nil, refusal(http.StatusForbidden, "%s may not impersonate %.80q", who.GetName(), need.Name)
		}
	}
	if name == user.Anonymous {
		groups = append(groups, user.AllUnauthenticated)
	}
	return &user.DefaultInfo{Name: name, Groups: authenticatedGroups(groups)}, nil
}
