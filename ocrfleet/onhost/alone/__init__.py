"""What operations do on a host when they are used alone, with no site file. Nothing here needs our folders."""
