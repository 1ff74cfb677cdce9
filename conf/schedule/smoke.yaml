# Seconds; still learns a little. The values are in tuned/.
name: smoke
