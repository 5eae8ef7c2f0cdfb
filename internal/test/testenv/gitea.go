//go:build integration

package testenv

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"os/user"
	"strings"
	"testing"
)

// Gitea starts a forge that has a registry too. Robot owns the organisations "ci" and "prod" there.
func Gitea(t *testing.T) (host string) {
	dir := t.TempDir()
	host = FreeAddress(t)
	Write(t, dir, Files{"app.ini": fmt.Sprintf(`I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = http://%s/
PUBLIC_URL_DETECTION = auto
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[federation]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`, port(host), host)})
	gitea := func(args ...string) *exec.Cmd {
		cmd := Command(t, "gitea", append([]string{"--work-path", dir, "--config", dir + "/app.ini"}, args...)...)
		cmd.Env = append(Environ(t), "USER="+Must(user.Current()).Username)
		return cmd
	}
	Output(t, gitea("migrate"))
	Output(t, gitea("admin", "user", "create", "--username", Robot, "--password", Password,
		"--email", "robot@example.test", "--must-change-password=false"))
	serve(t, gitea("web"), "tcp", host)
	for _, name := range []string{"ci", "prod"} {
		GiteaAPI(t, host, http.MethodPost, "orgs", `{"username": "`+name+`"}`)
	}
	return host
}

// GiteaAPI makes a request as Robot, which must succeed, and returns the answer.
func GiteaAPI(t *testing.T, host, method, path, body string) string {
	t.Helper()
	address := "http://" + host + "/api/v1/" + path
	request := Must(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(Robot, Password)
	response, err := http.DefaultClient.Do(request)
	Check(t, err)
	defer response.Body.Close()
	answer := string(Must(io.ReadAll(response.Body)))
	if response.StatusCode >= http.StatusBadRequest {
		t.Fatalf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer
}
