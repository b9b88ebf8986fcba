package providers

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/providers/internal/connect"
)

// State says whether a worker is watched, or why not.
type State string

// The states of a worker.
const (
	// Connecting means that the first try has not ended yet.
	Connecting State = "Connecting"
	// Connected means that some kind has been listed, and its watch is open.
	Connected State = "Connected"
	// NoCredentials means that there is no way in, or that it cannot be read.
	NoCredentials State = "NoCredentials"
	// InvalidCredentials means that the kubeconfig or ClusterProfile is malformed, or unsafe.
	InvalidCredentials State = "InvalidCredentials"
	// Unreachable means that connections fail: the cluster is down, or the route to it.
	Unreachable State = "Unreachable"
	// Unresponsive means that requests hang.
	Unresponsive State = "Unresponsive"
	// Unauthorized means that the cluster does not accept the credentials.
	Unauthorized State = "Unauthorized"
	// Forbidden means that the credentials allow no kind at all.
	Forbidden State = "Forbidden"
	// WrongCluster means that the way in leads to the manager, or to another worker's cluster.
	WrongCluster State = "WrongCluster"
	// CRDMissing means that the cluster serves none of the kinds.
	CRDMissing State = "CRDMissing"
	// ListFailed means that the cluster answers, but listing each kind fails or does not end.
	ListFailed State = "ListFailed"
)

// Route is how a worker is reached.
type Route string

// The routes to a worker, in order of precedence.
const (
	RouteConfig         Route = "Config"
	RouteDNSEndpoint    Route = "DNSEndpoint"
	RoutePublicIP       Route = "PublicIP"
	RoutePrivateIP      Route = "PrivateIP"
	RouteConnectGateway Route = "ConnectGateway"
	RouteClusterProfile Route = "ClusterProfile"
	RouteKueueSecret    Route = "KueueSecret"
)

// Identification is who a worker is, and how that is known.
type Identification struct {
	Identity Identity
	Source   IdentitySource
	// Advice says how to supply an identity that is unknown.
	Advice string
}

// Status is what the provider knows of one worker.
type Status struct {
	State State
	// Message gives the cause and the fix. It holds no credentials.
	Message        string
	Route          Route
	Identification Identification
	// ClusterUID tells the cluster from any other. It is empty if unknown, or if the cluster is the wrong one.
	ClusterUID types.UID
	// ConfirmedAt is when a probe last confirmed that the worker is watched. It is zero before the first connection.
	ConfirmedAt time.Time
}

// problem is a state other than Connected, with its message.
type problem struct {
	state   State
	message string
}

// explain words the failure to read something.
func explain(failure *connect.Failure, resource string, route Route) *problem {
	advice := adviceFor(route)
	switch failure.Cause {
	case connect.Unresponsive:
		return &problem{Unresponsive, "The API server does not answer in time. Check its health, and " + advice.hung + "."}
	case connect.Unauthorized:
		return &problem{Unauthorized, "The cluster rejects the hub's credentials. " + advice.rejected + "."}
	case connect.Forbidden:
		return &problem{Forbidden, fmt.Sprintf("The hub may not read %s (%s). %s.", resource, failure.Detail, advice.forbidden)}
	case connect.NotServed:
		return &problem{CRDMissing, "The cluster serves no kind that the hub records, in a version that it reads. Install Kueue there."}
	case connect.ListFailed:
		return &problem{ListFailed, fmt.Sprintf("Listing %s fails (%s). Check that cluster's API server.", resource, failure.Detail)}
	default:
		return &problem{Unreachable, fmt.Sprintf("Cannot reach the API server (%s). Check that it is up, and %s.", failure.Detail, advice.unreachable)}
	}
}

// routeAdvice completes the messages of explain.
type routeAdvice struct{ hung, unreachable, rejected, forbidden string }

func adviceFor(route Route) routeAdvice {
	const (
		scopes = "Check its Google account and, on a VM, the instance's access scopes"
		bind   = "Run `runhub install worker --context WORKER --add-subject ACCOUNT`, for the hub's Google account"
	)
	switch route {
	case RouteDNSEndpoint:
		const network = "that its DNS endpoint can be reached from here"
		return routeAdvice{network, network, scopes, bind + ", which also needs roles/container.clusterViewer there"}
	case RoutePublicIP:
		const network = "that this machine is in its authorized networks"
		return routeAdvice{network, network, scopes, bind}
	case RoutePrivateIP:
		const network = "that there is a VPC route to it, with global access if it is in another region"
		return routeAdvice{network, network, scopes, bind}
	case RouteConnectGateway:
		const network = "that connectgateway.googleapis.com is enabled in the fleet host project, and the cluster's Connect agent is online"
		return routeAdvice{network, network, scopes, bind + ", which also needs roles/gkehub.gatewayReader in the fleet host project"}
	case RouteClusterProfile:
		return routeAdvice{"the access provider's command", "the ClusterProfile's server and the access provider's command",
			"Check the access provider's command", "Run `runhub install worker --context WORKER --add-subject NAME`, for the access provider's identity"}
	}
	forbidden := "Run `runhub install worker --context WORKER`"
	if route == RouteKueueSecret {
		forbidden = "Run `runhub install worker --context WORKER --add-subject USER`, for the user of Kueue's Secret"
	}
	return routeAdvice{"any firewall on the way", "the address in the kubeconfig", "Replace them; no restart is needed", forbidden}
}
