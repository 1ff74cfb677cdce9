# A diagnostic, which ../plugin.py explains. Its scores are not results.
name: leaky
data: ${data.name}
