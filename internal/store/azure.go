package store

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	azureobject "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

type azure struct{}

func openAzure(ctx context.Context, u *url.URL, client *http.Client, getenv func(string) string) (*blob.Bucket, cloud, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: client, Retry: policy.RetryOptions{MaxRetries: -1}}}
	service, err := azureClient(u, options, getenv)
	if err != nil {
		return nil, nil, err
	}
	b, err := azureblob.OpenBucket(ctx, service, nil)
	return b, azure{}, err
}

// azureClient reads the variables that the az command does. gocloud.dev's own
// constructor would too, but takes no transport and no retry policy.
func azureClient(u *url.URL, options *container.ClientOptions, getenv func(string) string) (*container.Client, error) {
	if connection := getenv("AZURE_STORAGE_CONNECTION_STRING"); connection != "" {
		return container.NewClientFromConnectionString(connection, u.Host, options)
	}
	account := cmp.Or(u.Query().Get("storage_account"), getenv("AZURE_STORAGE_ACCOUNT"))
	if account == "" {
		return nil, errors.New("name the storage account in AZURE_STORAGE_ACCOUNT, or with ?storage_account=")
	}
	address := "https://" + account + ".blob.core.windows.net/" + u.Host
	if key := getenv("AZURE_STORAGE_KEY"); key != "" {
		credential, err := container.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(address, credential, options)
	}
	if token := getenv("AZURE_STORAGE_SAS_TOKEN"); token != "" {
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(token, "?"), options)
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, credential, options)
}

func (azure) revision(r *blob.Reader) string {
	var out azureobject.DownloadStreamResponse
	if !r.As(&out) || out.ETag == nil {
		return ""
	}
	return string(*out.ETag)
}

func (azure) ifRevision(revision string) beforeWrite {
	return func(as func(any) bool) error {
		var upload *azblob.UploadStreamOptions
		if !as(&upload) {
			return errors.ErrUnsupported
		}
		upload.AccessConditions = &azureobject.AccessConditions{
			ModifiedAccessConditions: &azureobject.ModifiedAccessConditions{IfMatch: new(azcore.ETag(revision))},
		}
		return nil
	}
}

func (azure) refusal(err error) (status int, code string) {
	var response *azcore.ResponseError
	if errors.As(err, &response) {
		return response.StatusCode, response.ErrorCode
	}
	return 0, ""
}
