package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

const (
	s3MultipartFrom = 16 << 20
	s3AbortTimeout  = 5 * time.Second
)

type amazon struct {
	client   *s3.Client
	bucket   *string
	checksum types.ChecksumAlgorithm // for uploads; empty for Content-MD5
}

func openS3(ctx context.Context, u *url.URL, client *http.Client) (cloud, error) {
	settings := u.Query()
	region := config.WithRegion(settings.Get("region"))
	profile := config.WithSharedConfigProfile(settings.Get("profile"))
	cfg, err := config.LoadDefaultConfig(ctx, region, profile)
	if err != nil {
		return nil, err
	}
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	a := amazon{bucket: new(u.Host)}
	a.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.HTTPClient = client
		o.Retryer = aws.NopRetryer{}
		o.Logger = logging.Nop{}
		if endpoint := settings.Get("endpoint"); endpoint != "" {
			o.BaseEndpoint = new(withScheme("https", endpoint))
		}
		// Other services seldom have a host name for each bucket, or Amazon's newer checksums.
		o.UsePathStyle = o.BaseEndpoint != nil
		if settings.Has("use_path_style") {
			o.UsePathStyle = settings.Get("use_path_style") == "true"
		}
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	})
	isDirectoryBucket := strings.HasSuffix(u.Host, "--x-s3") // which is Amazon's own, and takes no MD5
	if isDirectoryBucket || askedChecksums(cfg) == aws.RequestChecksumCalculationWhenSupported {
		a.checksum = types.ChecksumAlgorithmCrc32
	}
	return a, nil
}

// askedChecksums returns the user's own setting. The loaded config has the SDK's default in place of none.
func askedChecksums(cfg aws.Config) (asked aws.RequestChecksumCalculation) {
	for _, source := range cfg.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			asked = cmp.Or(asked, source.RequestChecksumCalculation)
		case config.SharedConfig:
			asked = cmp.Or(asked, source.RequestChecksumCalculation)
		}
	}
	return asked
}

// contentMD5 is the checksum that every look-alike knows. A bucket with Object Lock refuses a write that has none, and
// R2 one that has two.
func (a amazon) contentMD5(content []byte) *string {
	if a.checksum != "" {
		return nil
	}
	sum := md5.Sum(content)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

func withScheme(scheme, address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return scheme + "://" + address
}

func (amazon) reserved(c rune) bool { return c < ' ' }

func (a amazon) get(ctx context.Context, key string) (Download, error) {
	out, err := a.client.GetObject(ctx, &s3.GetObjectInput{Bucket: a.bucket, Key: &key})
	if err != nil {
		return Download{}, err
	}
	return Download{
		Body:     out.Body,
		Revision: value(out.ETag),
		Modified: value(out.LastModified),
		Size:     value(out.ContentLength),
	}, nil
}

func (a amazon) put(ctx context.Context, key string, u Upload) error {
	start, err := readPart(u.Body, s3MultipartFrom)
	if err != nil {
		return err
	}
	if len(start) == s3MultipartFrom {
		u.Body = io.MultiReader(bytes.NewReader(start), u.Body)
		return a.putInParts(ctx, key, u)
	}
	_, err = a.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket:            a.bucket,
		Key:               &key,
		Body:              bytes.NewReader(start),
		ContentMD5:        a.contentMD5(start),
		ContentType:       optional(u.ContentType),
		CacheControl:      optional(u.CacheControl),
		ChecksumAlgorithm: a.checksum,
		IfMatch:           optional(u.IfRevision),
		IfNoneMatch:       ifNoneMatch(u),
	})
	return err
}

func ifNoneMatch(u Upload) *string {
	if u.IfAbsent {
		return new("*")
	}
	return nil
}

func (a amazon) putInParts(ctx context.Context, key string, u Upload) error {
	begun, err := a.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket:            a.bucket,
		Key:               &key,
		ContentType:       optional(u.ContentType),
		CacheControl:      optional(u.CacheControl),
		ChecksumAlgorithm: a.checksum,
	})
	if err != nil {
		return err
	}
	if err := a.complete(ctx, key, begun.UploadId, u); err != nil {
		a.abort(ctx, key, begun.UploadId)
		return err
	}
	return nil
}

// complete sends the parts of an upload, and has them joined.
func (a amazon) complete(ctx context.Context, key string, id *string, u Upload) error {
	send := func(ctx context.Context, number int32, part []byte) (types.CompletedPart, error) {
		out, err := a.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket:            a.bucket,
			Key:               &key,
			UploadId:          id,
			PartNumber:        &number,
			Body:              bytes.NewReader(part),
			ContentMD5:        a.contentMD5(part),
			ChecksumAlgorithm: a.checksum,
		})
		if err != nil {
			return types.CompletedPart{}, err
		}
		return types.CompletedPart{PartNumber: &number, ETag: out.ETag, ChecksumCRC32: out.ChecksumCRC32}, nil
	}
	parts, err := sendParts(ctx, u.Body, send)
	if err != nil {
		return err
	}
	_, err = a.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket:          a.bucket,
		Key:             &key,
		UploadId:        id,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		IfMatch:         optional(u.IfRevision),
		IfNoneMatch:     ifNoneMatch(u),
	})
	return err
}

// abort drops an upload's parts, which are billed although no listing shows them.
// Its own failure would only hide the one that led here.
func (a amazon) abort(ctx context.Context, key string, id *string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s3AbortTimeout)
	defer cancel()
	_, _ = a.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: a.bucket, Key: &key, UploadId: id})
}

func (a amazon) copy(ctx context.Context, from, to string) error {
	source := percentEncode(*a.bucket + "/" + from)
	_, err := a.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: a.bucket, Key: &to, CopySource: &source})
	return err
}

func (a amazon) delete(ctx context.Context, key string) error {
	// To delete nothing would still be a write: a bucket with versions keeps a marker of it.
	if _, err := a.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: a.bucket, Key: &key}); err != nil {
		return err
	}
	_, err := a.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: a.bucket, Key: &key})
	return err
}

func (a amazon) list(ctx context.Context, q query) (page, error) {
	out, err := a.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
		Bucket:            a.bucket,
		Prefix:            optional(q.prefix),
		Delimiter:         optional(q.delimiter),
		MaxKeys:           &q.limit,
		ContinuationToken: optional(q.token),
	})
	if err != nil {
		return page{}, err
	}
	found := page{next: value(out.NextContinuationToken)}
	for _, object := range out.Contents {
		found.keys = append(found.keys, value(object.Key))
	}
	for _, folder := range out.CommonPrefixes {
		found.folders = append(found.folders, value(folder.Prefix))
	}
	return found, nil
}

func (amazon) refusal(err error) Refusal {
	var r Refusal
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && response.Response != nil {
		r.Status = response.HTTPStatusCode()
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		r.Code = api.ErrorCode()
	}
	// A 404 from a service that hands out credentials says nothing about the object.
	if _, fromS3 := errors.AsType[s3.ResponseError](err); !fromS3 && r.Status == http.StatusNotFound {
		return Refusal{}
	}
	return r
}
