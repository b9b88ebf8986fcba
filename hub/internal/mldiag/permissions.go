package mldiag

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/api/cloudresourcemanager/v3"
	"google.golang.org/api/option"
)

// MissingPermissions asks Resource Manager which of export's permissions the client lacks in a
// project, since trying them out would change a run. An empty endpoint is Google's.
func (c *Client) MissingPermissions(ctx context.Context, endpoint, project string, creates bool) ([]string, error) {
	const runs = "hypercomputecluster.machineLearningRuns."
	needed := []string{runs + "get", runs + "list", runs + "update", "hypercomputecluster.operations.get"}
	if creates {
		needed = append(needed, runs+"create")
	}
	options := []option.ClientOption{option.WithHTTPClient(c.http)}
	if endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(endpoint, "/")+"/"))
	}
	service, err := cloudresourcemanager.NewService(ctx, options...)
	if err != nil {
		return nil, err
	}
	granted, err := service.Projects.TestIamPermissions("projects/"+project, &cloudresourcemanager.TestIamPermissionsRequest{Permissions: needed}).Context(ctx).Do()
	if err != nil {
		// The library's text would quote the response.
		return nil, &Error{Cause: Unavailable, Message: fmt.Sprintf("Resource Manager did not say what is granted in project %s", project)}
	}
	return slices.DeleteFunc(needed, func(permission string) bool { return slices.Contains(granted.Permissions, permission) }), nil
}
