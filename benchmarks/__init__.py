"""Speed against peers and bare loops, as ratios from one run. See docs/performance.md."""
