apiVersion: v2
name: shop
description: Stands for a chart that you don't own.
version: 1.0.0
