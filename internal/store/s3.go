package store

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

type amazon struct{}

func openS3(ctx context.Context, u *url.URL, client *http.Client, _ func(string) string) (*blob.Bucket, cloud, error) {
	query := u.Query()
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(query.Get("region")), config.WithSharedConfigProfile(query.Get("profile")))
	if err != nil {
		return nil, nil, err
	}
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	service := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.HTTPClient, o.Retryer, o.Logger = client, aws.NopRetryer{}, logging.Nop{}
		if endpoint := query.Get("endpoint"); endpoint != "" {
			if !strings.Contains(endpoint, "://") {
				endpoint = "https://" + endpoint
			}
			o.BaseEndpoint = &endpoint
		}
		// Other services seldom have a host name for each bucket, or Amazon's newer checksums.
		o.UsePathStyle = query.Get("use_path_style") == "true" || o.BaseEndpoint != nil && !query.Has("use_path_style")
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	})
	b, err := s3blob.OpenBucket(ctx, service, u.Host, &s3blob.Options{RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired})
	return b, amazon{}, err
}

func (amazon) revision(r *blob.Reader) string {
	var out s3.GetObjectOutput
	r.As(&out)
	return aws.ToString(out.ETag)
}

func (amazon) ifRevision(revision string) beforeWrite {
	return func(as func(any) bool) error {
		var in *transfermanager.UploadObjectInput
		if !as(&in) {
			return errors.ErrUnsupported
		}
		in.IfMatch = &revision
		return nil
	}
}

func (amazon) refusal(err error) (status int, code string) {
	var response *awshttp.ResponseError
	if errors.As(err, &response) && response.Response != nil {
		status = response.HTTPStatusCode()
	}
	var api smithy.APIError
	if errors.As(err, &api) {
		code = api.ErrorCode()
	}
	return status, code
}
