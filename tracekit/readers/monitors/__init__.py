"""What the logs of monitoring tools share: a row for each reading of each GPU. formats/monitors.md describes them."""
