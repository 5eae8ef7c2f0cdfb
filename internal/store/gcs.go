package store

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

type google struct{}

func openGCS(ctx context.Context, u *url.URL, client *http.Client, getenv func(string) string) (*blob.Bucket, cloud, error) {
	if getenv("STORAGE_EMULATOR_HOST") == "" { // the library's own switch; an emulator takes no credentials
		credentials, err := gcp.DefaultCredentials(ctx)
		if err != nil {
			return nil, nil, err
		}
		signed, err := gcp.NewHTTPClient(client.Transport, credentials.TokenSource)
		if err != nil {
			return nil, nil, err
		}
		client = &signed.Client
	}
	service, err := storage.NewClient(ctx, option.WithHTTPClient(client), storage.WithJSONReads())
	if err != nil {
		return nil, nil, err
	}
	service.SetRetry(storage.WithPolicy(storage.RetryNever))
	b, err := gcsblob.OpenBucket(ctx, nil, u.Host, &gcsblob.Options{Client: service})
	return b, google{}, err
}

func (google) revision(r *blob.Reader) string {
	var reader *storage.Reader
	if !r.As(&reader) {
		return ""
	}
	return strconv.FormatInt(reader.Attrs.Generation, 10)
}

func (google) ifRevision(revision string) beforeWrite {
	return func(as func(any) bool) error {
		generation, err := strconv.ParseInt(revision, 10, 64)
		var object **storage.ObjectHandle
		if err != nil || !as(&object) {
			return errors.Join(err, errors.ErrUnsupported)
		}
		*object = (*object).If(storage.Conditions{GenerationMatch: generation})
		return nil
	}
}

func (google) refusal(err error) (status int, code string) {
	var api *googleapi.Error
	switch {
	case errors.Is(err, storage.ErrBucketNotExist):
		return http.StatusNotFound, "NoSuchBucket"
	case errors.Is(err, storage.ErrObjectNotExist):
		return http.StatusNotFound, ""
	case errors.As(err, &api):
		return api.Code, ""
	}
	return 0, ""
}
