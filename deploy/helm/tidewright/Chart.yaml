apiVersion: v2
name: tidewright
description: An autoscaler for queue workers that keeps a completion-time promise.
version: 0.1.0
appVersion: 0.1.0
