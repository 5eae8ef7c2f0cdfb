// Package gitlab knows the addresses and the limits of a project on GitLab.
package gitlab

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/viaduct-build/viaduct/internal/record"
	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// Variables that GitLab gives a job.
const (
	ServerVariable   = "CI_SERVER_URL"
	JobTokenVariable = "CI_JOB_TOKEN"
)

// TokenVariables lists the environment variables that may hold the token. The first that is set counts.
func TokenVariables() []string { return []string{"GITLAB_TOKEN", JobTokenVariable} }

// Project is one project on GitLab.
type Project struct {
	origin  string
	site    string // GitLab's own address, which may end in a folder
	name    string // with all its groups
	environ []string
}

// Locate takes a project's address on the web. It reports false for an address that is no project's.
// Groups nest to any depth, so only ServerVariable can tell that GitLab itself lies in a folder of its host.
func Locate(address *url.URL, environ []string) (Project, bool) {
	p := Project{origin: address.Scheme + "://" + address.Host, environ: environ}
	p.site = p.origin
	whole := p.origin + strings.TrimRight(address.Path, "/")
	if server := p.server(); strings.HasPrefix(server, p.origin) && strings.HasPrefix(whole, server+"/") {
		p.site = server
	}
	p.name = strings.TrimPrefix(whole, p.site+"/")
	return p, whole != p.site && strings.Contains(p.name, "/") && !strings.Contains(p.name+"/", "/-/")
}

func (p Project) server() string {
	return strings.TrimRight(process.Getenv(p.environ, ServerVariable), "/")
}

func (p Project) isJobToken(token string) bool {
	return token == strings.TrimSpace(process.Getenv(p.environ, JobTokenVariable))
}

// Takes reports whether a token may be sent here. A job's token is only for the GitLab that runs the job.
func (p Project) Takes(token string) bool {
	return !p.isJobToken(token) || p.server() == "" || p.server() == p.site
}

// JobsCommit returns the commit of a tag, if this is that tag's pipeline in this project. Else it returns "".
// Before GitLab 18.8, a job's token cannot ask for one tag.
func (p Project) JobsCommit(tag string) string {
	isThisProject := strings.EqualFold(process.Getenv(p.environ, "CI_PROJECT_URL"), p.site+"/"+p.name)
	if !isThisProject || process.Getenv(p.environ, "CI_COMMIT_TAG") != tag {
		return ""
	}
	return process.Getenv(p.environ, "CI_COMMIT_SHA")
}

// API returns the address of the project's API.
func (p Project) API() string { return p.site + "/api/v4/projects/" + record.EscapeSegment(p.name) }

// Origins lists the schemes and hosts that may be sent the token.
func (p Project) Origins() []string { return []string{p.origin} }

// TokenHeader returns the header that carries a token.
func (p Project) TokenHeader(token string) (name, value string) {
	if p.isJobToken(token) {
		return "Job-Token", token
	}
	return "Private-Token", token
}

// RateLimitWait is the period of GitLab's limits, for an answer that gives no time.
func (Project) RateLimitWait() time.Duration { return time.Minute }

// DownloadsPath returns the path, below the project's address, from which a page's files are served.
func (Project) DownloadsPath(tag string) string {
	return "/-/releases/" + record.EscapeSegment(tag) + "/downloads"
}

var directPath = regexp.MustCompile(`^[\w.-]{2,126}[A-Za-z0-9]$`)

// CheckFile refuses a name that GitLab cannot give a lasting address.
func (Project) CheckFile(f record.File) error {
	if !directPath.MatchString(f.PageName) {
		const rule = `GitLab takes no "+" in a name, and wants 3 to 127 characters that end in a letter or a digit; ` +
			`give the file another "name"`
		return fmt.Errorf("%s cannot go on the page: %s", f.PageName, rule)
	}
	return nil
}

// HowToAllowWrites tells a user whose token is refused what to change.
func (Project) HowToAllowWrites() string {
	return `use a job's token, or one with the scope "api", of a Developer who may create the tag; ` +
		"the project needs its releases and its package registry turned on"
}

var notInPackageName = regexp.MustCompile(`[^\w.+-]+`)

// Package returns the name of the packages that hold a tag's files. A tag that is no valid name also gets its hash, so
// that a/b/v1 and a_b/v1 share no package.
func Package(tag string) string {
	name := notInPackageName.ReplaceAllString(tag, "_")
	if name == tag {
		return "release-" + name
	}
	sum := sha256.Sum256([]byte(tag))
	return fmt.Sprintf("release-%s-%x", name, sum[:6])
}

// FileURL returns where a file is kept. Its hash is its package's version, so no upload can change what a page serves.
func (p Project) FileURL(tag string, f record.File) string {
	return p.API() + "/packages/generic/" + record.EscapePath(path.Join(Package(tag), f.SHA256, f.PageName))
}
