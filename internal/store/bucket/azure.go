package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/viaduct-build/viaduct/internal/sys/network"
)

const azureCopyPoll = 500 * time.Millisecond

type azure struct{ client *container.Client }

func openAzure(u *url.URL, client *http.Client, getenv func(string) string) (cloud, error) {
	var options container.ClientOptions
	options.Transport = client
	options.Retry.MaxRetries = -1
	service, err := azureClient(u, &options, getenv)
	if err != nil {
		return nil, err
	}
	return azure{client: service}, nil
}

// azureClient reads the variables that the az command does.
func azureClient(u *url.URL, options *container.ClientOptions, getenv func(string) string) (*container.Client, error) {
	named := u.Query().Get("storage_account")
	connection := getenv("AZURE_STORAGE_CONNECTION_STRING")
	if connection != "" && (named == "" || isForAccount(connection, named)) {
		return container.NewClientFromConnectionString(connection, u.Host, options)
	}
	account := cmp.Or(named, getenv("AZURE_STORAGE_ACCOUNT"))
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

// isForAccount reads a connection string. One with a SAS token has the account in its endpoint alone.
func isForAccount(connection, account string) bool {
	settings := strings.Split(connection, ";")
	return slices.Contains(settings, "AccountName="+account) || strings.Contains(connection, "://"+account+".blob.")
}

func (azure) reserved(c rune) bool { return c < ' ' || strings.ContainsRune("\"#%?\\\x7f", c) }

func (a azure) get(ctx context.Context, key string) (Download, error) {
	out, err := a.client.NewBlobClient(key).DownloadStream(ctx, nil)
	if err != nil {
		return Download{}, err
	}
	return Download{
		Body:     out.Body,
		Revision: string(value(out.ETag)),
		Modified: value(out.LastModified),
		Size:     value(out.ContentLength),
	}, nil
}

// put does not use the SDK's UploadStream, which takes any error that wraps io.EOF for the end, and stores half.
func (a azure) put(ctx context.Context, key string, u Upload) error {
	target := a.client.NewBlockBlobClient(key)
	headers := &blob.HTTPHeaders{BlobContentType: optional(u.ContentType), BlobCacheControl: optional(u.CacheControl)}
	start, err := readPart(u.Body, partSize)
	if err != nil {
		return err
	}
	if len(start) < partSize {
		options := &blockblob.UploadOptions{HTTPHeaders: headers, AccessConditions: azureConditions(u)}
		_, err := target.Upload(ctx, streaming.NopCloser(bytes.NewReader(start)), options)
		return err
	}
	blocks, err := stageBlocks(ctx, target, io.MultiReader(bytes.NewReader(start), u.Body))
	if err != nil {
		return err
	}
	options := &blockblob.CommitBlockListOptions{HTTPHeaders: headers, AccessConditions: azureConditions(u)}
	_, err = target.CommitBlockList(ctx, blocks, options)
	return err
}

func azureConditions(u Upload) *blob.AccessConditions {
	var conditions blob.ModifiedAccessConditions
	if u.IfAbsent {
		conditions.IfNoneMatch = new(azcore.ETagAny)
	}
	if u.IfRevision != "" {
		conditions.IfMatch = new(azcore.ETag(u.IfRevision))
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &conditions}
}

// stageBlocks returns the blocks' IDs. Azure drops them if they are never committed, or if another run commits first.
func stageBlocks(ctx context.Context, target *blockblob.Client, r io.Reader) ([]string, error) {
	upload := rand.Text() // keeps two writers' blocks apart
	return sendParts(ctx, r, func(ctx context.Context, number int32, part []byte) (string, error) {
		// A blob's IDs must all be of one length, even those that another writer left. The SDK's have 64 bytes.
		id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%-54s%010d", upload, number))
		_, err := target.StageBlock(ctx, id, streaming.NopCloser(bytes.NewReader(part)), nil)
		return id, err
	})
}

func (a azure) copy(ctx context.Context, from, to string) error {
	target := a.client.NewBlobClient(to)
	started, err := target.StartCopyFromURL(ctx, a.client.NewBlobClient(from).URL(), nil)
	if err != nil {
		return err
	}
	status := value(started.CopyStatus)
	for status == blob.CopyStatusTypePending {
		if err := network.Sleep(ctx, azureCopyPoll); err != nil {
			return err
		}
		properties, err := target.GetProperties(ctx, nil)
		if err != nil {
			return err
		}
		status = value(properties.CopyStatus)
	}
	if status != blob.CopyStatusTypeSuccess {
		return fmt.Errorf("the copy ended as %q", status)
	}
	return nil
}

func (a azure) delete(ctx context.Context, key string) error {
	_, err := a.client.NewBlobClient(key).Delete(ctx, nil)
	return err
}

func (a azure) list(ctx context.Context, q query) (page, error) {
	options := &container.ListBlobsHierarchyOptions{Prefix: &q.prefix, MaxResults: &q.limit, Marker: optional(q.token)}
	out, err := a.client.NewListBlobsHierarchyPager(q.delimiter, options).NextPage(ctx)
	if err != nil {
		return page{}, err
	}
	found := page{next: value(out.NextMarker)}
	for _, item := range value(out.Segment).BlobItems {
		found.keys = append(found.keys, value(item.Name))
	}
	for _, folder := range value(out.Segment).BlobPrefixes {
		found.folders = append(found.folders, value(folder.Name))
	}
	return found, nil
}

func (azure) refusal(err error) Refusal {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return Refusal{Status: response.StatusCode, Code: response.ErrorCode}
	}
	return Refusal{}
}
