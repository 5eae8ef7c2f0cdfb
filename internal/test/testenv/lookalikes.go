//go:build integration

package testenv

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// Ceph is RGW and DigitalOcean Spaces, as their users report them: If-Match is always 412 if its ETag is in quotes.
func Ceph(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
	if strings.Contains(r.Header.Get("If-Match"), `"`) {
		RefuseInS3(w, http.StatusPreconditionFailed, "PreconditionFailed")
	} else {
		next.ServeHTTP(w, r)
	}
}

// IgnoringConditions is a look-alike of S3 that writes whatever the conditions say.
func IgnoringConditions(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
	for _, header := range []string{"If-Match", "If-None-Match", "Authorization"} {
		r.Header.Del(header)
	}
	next.ServeHTTP(w, r)
}

// RefusingConditions is one that answers every write with that header by an error.
func RefusingConditions(header string, status int, code string) Hook {
	return func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get(header) != "" {
			RefuseInS3(w, status, code)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// FailingCopies is S3 itself, whose manual says that CopyObject can answer 200 with an error. Each first try does.
func FailingCopies() Hook {
	var tried sync.Map
	return func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("X-Amz-Copy-Source") == "" {
			next.ServeHTTP(w, r)
		} else if _, again := tried.LoadOrStore(r.URL.Path, true); again {
			next.ServeHTTP(w, r)
		} else {
			RefuseInS3(w, http.StatusOK, "InternalError")
		}
	}
}

// RefuseInS3 answers with one of S3's errors.
func RefuseInS3(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused</Message></Error>", code)
}

// ObjectLock is a bucket with that feature: by the manual of PutObject and UploadPart, a write needs a checksum.
// Like R2, it refuses two.
func ObjectLock(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
	hasMD5, hasOther := r.Header.Get("Content-Md5") != "", r.Header.Get("X-Amz-Checksum-Crc32") != ""
	if r.Method == http.MethodPut && r.Header.Get("X-Amz-Copy-Source") == "" && hasMD5 == hasOther {
		RefuseInS3(w, http.StatusBadRequest, "InvalidRequest")
	} else {
		next.ServeHTTP(w, r)
	}
}
