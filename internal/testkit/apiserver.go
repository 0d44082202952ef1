package testkit

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// APIServer starts a stand-in that answers each path with its text, and refuses
// all others as RBAC would. The text "echo" returns what was posted.
func APIServer(tb testing.TB, answers map[string]string) *httptest.Server {
	tb.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch answer, ok := answers[r.URL.Path]; {
		case !ok:
			http.Error(w, `{"message": "user cannot do that"}`, http.StatusForbidden)
		case strings.HasPrefix(answer, "echo"):
			// "echo TEXT" leaves TEXT out, as a webhook might.
			fmt.Fprint(w, strings.ReplaceAll(string(Must(io.ReadAll(r.Body))), strings.TrimPrefix(answer[4:], " "), ""))
		default:
			fmt.Fprint(w, answer)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	tb.Cleanup(server.Close)
	return server
}

// Kubeconfig returns a file that names a server, and no user.
func Kubeconfig(tb testing.TB, url string) string {
	tb.Helper()
	const format = "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}"
	return TempFile(tb, "config", fmt.Sprintf(format, url))
}
