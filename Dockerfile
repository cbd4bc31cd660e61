FROM node:22-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm pack --pack-destination /tmp

FROM node:22-slim
# Optional clients, such as "@aws-sdk/client-sqs @aws-sdk/client-cloudwatch".
ARG CLIENTS=""
WORKDIR /opt/tidewright
COPY --from=build /tmp/tidewright-*.tgz ./package.tgz
RUN npm install --ignore-scripts ./package.tgz ${CLIENTS} \
  && npm cache clean --force \
  && ln -s /opt/tidewright/node_modules/.bin/tidewright /usr/local/bin/tidewright \
  && install -d -o node -g node /etc/tidewright /var/lib/tidewright
USER 1000
WORKDIR /etc/tidewright
EXPOSE 7733
ENTRYPOINT ["tidewright"]
CMD ["run"]
