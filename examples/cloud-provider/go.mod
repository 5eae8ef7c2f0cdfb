module example.com/cloud-provider

go 1.24
