apiVersion: v2
name: cloud-provider
version: 0.1.0
