package cli

import "context"

func runEndpoint(context.Context, *session, string) error {
	return usagef("--endpoint is not available yet")
}
