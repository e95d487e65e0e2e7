"""Git hosts with a server: GitHub, GitLab and Gitea."""
