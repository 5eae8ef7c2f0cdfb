module example.com/cluster-tool

go 1.24
